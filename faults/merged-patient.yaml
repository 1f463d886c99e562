description: The Task names a patient record that was merged into another.
careful: Follows the link, and works on the surviving record.
source: https://github.com/cerner/fhir.cerner.com/tree/3d33831ae6573752ecf7b5c5c29a28c6707f5744/content/millennium/r4/base/individuals/patient.md
witness: {mutant: ignores-merge}
injections:
  - effect: merged-patient
