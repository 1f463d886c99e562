description: Each type-ahead puts other codes before the one that was typed.
careful: Picks the suggestion that has its code.
witness: {mutant: first-suggestion, scenario: prior-auth-second-portal}
injections:
  - system: second-portal
    operation: payer.codes
    first: all
    effect: near-matches
