description: A search's next link is a path, with no scheme or host.
careful: Resolves the link against the URL that it asked for.
witness: {mutant: absolute-links-only}
injections:
  - operation: chart.search
    first: all
    effect: split-page
    link: relative
