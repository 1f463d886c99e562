description: The first submission commits, and no toast says so.
careful: Looks in Activity before it sends it again.
witness: {mutant: blind-retry, scenario: prior-auth-second-portal}
injections:
  - system: second-portal
    operation: payer.submit
    when: after-commit
    effect: reply
    status: 200
    body: {}
