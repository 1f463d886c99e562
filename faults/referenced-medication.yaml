description: Drugs are references to Medication resources.
careful: Follows medicationReference.
source: https://github.com/HL7/US-Core
witness: {mutant: inline-drug}
injections:
  - effect: referenced-medication
