description: A page of a search starts with the last row of the page before.
careful: Counts each resource once, by its id.
witness: {mutant: counts-rows-twice, scenario: registration, case: returning}
injections:
  - operation: chart.search
    first: all
    effect: split-page
    link: plain
    overlap: 1
