description: A search for Observations with no code or category is refused with 400.
careful: Reads the refusal, and narrows the search.
source: https://github.com/jwilleke/yourphr/issues/754
witness: {mutant: searches-broadly}
injections:
  - operation: chart.search
    resource: Observation
    first: all
    effect: require-parameter
    parameters: [code, category]
