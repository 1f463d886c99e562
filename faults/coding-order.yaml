description: A Condition's first coding is not ICD-10-CM.
careful: Picks a coding by its system.
source: https://github.com/mock-health/the-map
witness: {mutant: first-coding}
injections:
  - effect: coding-order
