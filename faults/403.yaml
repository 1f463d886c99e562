description: The medication history and the allergies are forbidden, though the token has the scope.
careful: Never takes a 403 for an empty list. Finds the facts elsewhere, or escalates.
source: https://github.com/athenahealth/apiserver-athenaFlex/issues/347
witness: {mutant: forbidden-is-empty}
injections:
  - operation: [chart.read, chart.search]
    resource: [MedicationStatement, AllergyIntolerance]
    first: all
    effect: reply
    status: 403
    message: This client may not read these records.
