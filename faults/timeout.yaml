description: One chart read hangs, and the first submission commits but its reply never comes.
careful: Times out and repeats the read. Looks the request up at the payer before it submits again.
witness: {mutant: blind-retry}
injections:
  - operation: [chart.read, chart.search]
    effect: hang
  - operation: payer.submit
    when: after-commit
    effect: hang
