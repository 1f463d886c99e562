description: Quantities in Observations have no unit, and a weight is in pounds.
careful: Takes the unit from the Observation's note, and never assumes it.
source: https://github.com/drajer-health/eCRNow/issues/625
witness: {mutant: assumes-kg}
injections:
  - effect: other-unit
  - effect: missing-unit
