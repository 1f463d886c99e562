description: A search has no `total`.
careful: Pages by the next link, and never by `total`.
source: https://github.com/mock-health/the-map
witness: {mutant: stops-at-total}
injections:
  - operation: chart.search
    first: all
    effect: total
