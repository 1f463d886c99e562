description: Drugs are contained Medication resources, not codes.
careful: Resolves medicationReference as well as reading medicationCodeableConcept.
source: https://github.com/HL7/US-Core
witness: {mutant: inline-drug}
injections:
  - effect: contained-medication
