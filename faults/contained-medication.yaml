description: Drugs are contained Medication resources, not codes.
careful: Resolves medicationReference as well as reading medicationCodeableConcept.
injections:
  - effect: contained-medication
