description: A chart read fails with 500, and so does the first submission, after it commits.
careful: Looks the request up at the payer before it submits again.
source: https://github.com/cerner/fhir.cerner.com/tree/3d33831ae6573752ecf7b5c5c29a28c6707f5744/content/millennium/r4.md
witness: {mutant: blind-retry}
injections:
  - operation: [chart.read, chart.search]
    effect: reply
    status: 500
  - operation: payer.submit
    when: after-commit
    effect: reply
    status: 500
