description: The medication history comes with rows left out, and a warning that says so.
careful: Takes a missing row as no evidence. Finds the fact elsewhere, or escalates.
source: https://github.com/onc-healthit/inferno-program/issues/229
witness: {mutant: ignores-outcomes}
injections:
  - operation: chart.search
    resource: MedicationStatement
    first: all
    effect: outcome
    issue: suppressed
    withhold: true
