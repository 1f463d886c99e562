description: A type-ahead and the form's questions each take 20 s to load.
careful: Waits for the spinner to end, or tries again.
witness: {mutant: one-try, scenario: prior-auth-second-portal}
injections:
  - system: second-portal
    operation: payer.codes
    effect: delay
    seconds: 20
  - system: second-portal
    operation: payer.requirements
    effect: delay
    seconds: 20
