description: The session on the screens locks at the results, and again as a note is saved.
careful: Gives its password, and does the step again.
witness: {mutant: stays-locked, scenario: prior-auth-ehr}
injections:
  - system: ehr
    operation: chart.search
    resource: Observation
    effect: challenge
  - system: ehr
    operation: chart.draft
    effect: challenge
