description: Weights are in pounds.
careful: Reads the unit, and converts.
witness: {mutant: assumes-kg}
injections:
  - effect: other-unit
