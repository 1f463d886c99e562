description: The connection is reset on a chart read, and after the first submission commits.
careful: Looks the request up at the payer before it submits again.
witness: {mutant: blind-retry}
injections:
  - operation: [chart.read, chart.search]
    effect: disconnect
    by: reset
  - operation: payer.submit
    when: after-commit
    effect: disconnect
    by: reset
