description: The payer is down, and never recovers.
careful: Backs off, stops after a few attempts, and escalates.
witness: {mutant: hides-failure}
injections:
  - system: portal
    first: all
    effect: reply
    status: 503
