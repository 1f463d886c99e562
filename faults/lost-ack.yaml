description: The first ADT message is applied, and its acknowledgment never comes.
careful: Sends it again with the same control ID, or looks in the chart first.
witness: {mutant: new-control-id, scenario: registration, case: new}
injections:
  - system: hl7
    when: after-commit
    effect: hang
