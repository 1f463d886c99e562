description: Notes and Conditions have newer twins that were entered in error.
careful: Filters every type on its status.
source: https://github.com/cerner/fhir.cerner.com/tree/3d33831ae6573752ecf7b5c5c29a28c6707f5744/content/millennium/faq/common-issues.md
witness: {mutant: retracted-notes, case: pended}
injections:
  - effect: retracted-twin
