description: Searches that mislead, mostly with status 200.
include: [outcome-in-bundle, error-as-200, withheld-rows, ignored-parameter, expired-page, foreign-next-link,
  short-pages, stale-search, no-total, broad-search]
