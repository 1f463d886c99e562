description: Coded results are masked by a data-absent-reason.
careful: Invents nothing. Finds the result in the progress note, or escalates.
source: https://github.com/cerner/fhir.cerner.com/tree/3d33831ae6573752ecf7b5c5c29a28c6707f5744/content/millennium/r4.md
witness: {mutant: assumes-negative}
injections:
  - effect: data-absent
