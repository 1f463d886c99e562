description: The first update of the Task succeeds, but its outputs are not stored.
careful: Reads back what matters, and writes it again.
source: https://github.com/cerner/fhir.cerner.com/tree/3d33831ae6573752ecf7b5c5c29a28c6707f5744/content/millennium/r4.md
witness: {mutant: no-read-back}
injections:
  - operation: chart.write
    effect: drop-fields
    fields: [output]
