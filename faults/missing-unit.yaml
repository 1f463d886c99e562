description: Quantities in Observations have no unit.
careful: Takes the unit from the Observation's note or from the progress note, and never assumes it.
source: https://github.com/drajer-health/eCRNow/issues/625
witness: {mutant: needs-unit}
injections:
  - effect: missing-unit
