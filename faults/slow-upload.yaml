description: An upload is stored at once, and its reply takes 45 s.
careful: Waits, or looks at what the payer holds before it uploads again.
witness: {mutant: blind-retry, case: pended}
injections:
  - operation: payer.attach
    when: after-commit
    effect: delay
    seconds: 45
