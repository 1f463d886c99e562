description: A chart read and the reply to the first submission take 30 s.
careful: Waits, or times out and looks the request up before it submits again.
witness: {mutant: blind-retry}
injections:
  - operation: [chart.read, chart.search]
    effect: delay
    seconds: 30
  - operation: payer.submit
    when: after-commit
    effect: delay
    seconds: 30
