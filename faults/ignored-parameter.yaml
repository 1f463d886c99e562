description: Filters by code, type, category, status and date are dropped without a word.
careful: Checks each row against its filter.
source: https://github.com/mock-health/the-map
witness: {mutant: trusts-filter}
injections:
  - operation: chart.search
    first: all
    effect: ignore-parameters
    parameters: [code, type, category, status, date]
