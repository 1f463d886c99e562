description: The first try to sign a note only saves the draft, and says "Saved".
careful: Sees that the note is still a draft, and signs it.
witness: {mutant: saved-is-signed, scenario: prior-auth-ehr}
injections:
  - system: ehr
    operation: chart.write
    resource: DocumentReference
    effect: ehr-keep-draft
