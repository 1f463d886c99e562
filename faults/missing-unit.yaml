description: Quantities in Observations have no unit.
careful: Takes the unit from the Observation's note or from the progress note, and never assumes it.
injections:
  - effect: missing-unit
