description: Another tab makes a namesake the current patient, before the results open and before a note is saved.
careful: Checks each page's banner, and discards a draft that is on the wrong chart.
witness: {mutant: skips-banner, scenario: prior-auth-ehr}
injections:
  - system: ehr
    operation: chart.search
    resource: Observation
    effect: ehr-other-tab
  - system: ehr
    operation: chart.draft
    effect: ehr-other-tab
