description: Each screening has a twin of the same time with the opposite result.
careful: Picks neither, and escalates.
witness: {mutant: first-of-two}
injections:
  - effect: contradiction
