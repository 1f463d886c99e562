description: The replies to a chart read and to the first submission stop halfway.
careful: Treats half a reply as none, and looks before it submits again.
witness: {mutant: blind-retry}
injections:
  - operation: [chart.read, chart.search]
    when: after-commit
    effect: truncate
  - operation: payer.submit
    when: after-commit
    effect: truncate
