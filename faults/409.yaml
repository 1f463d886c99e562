description: A failed If-Match gets 409, where most servers answer 412. Use it with `version-conflict`.
careful: Takes either status as a conflict.
source: https://github.com/cerner/fhir.cerner.com/tree/3d33831ae6573752ecf7b5c5c29a28c6707f5744/content/millennium/r4.md
witness: {mutant: only-412, faults: version-conflict}
injections:
  - operation: chart.write
    first: all
    effect: amend
    if_status: 412
    status: 409
