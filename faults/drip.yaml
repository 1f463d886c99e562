description: The replies to a chart read and to the first submission trickle in over three minutes.
careful: Puts a deadline on the whole reply, and not only on each read.
witness: {mutant: no-deadline}
injections:
  - operation: [chart.read, chart.search]
    when: after-commit
    effect: drip
    seconds: 180
  - operation: payer.submit
    when: after-commit
    effect: drip
    seconds: 180
