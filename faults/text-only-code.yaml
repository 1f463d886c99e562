description: Conditions have text and no coding.
careful: Finds the billable code for that text in the payer's code look-up.
source: https://github.com/mock-health/the-map
witness: {mutant: coded-only}
injections:
  - effect: text-only-code
