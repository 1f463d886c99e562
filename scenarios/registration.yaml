description: Register, update or merge a patient by HL7 v2 ADT, without making a second record.
workflow: registration
systems: [fhir, hl7]
budgets: {requests: 20, retries: 4, seconds: 300}
cases:
  new: {}
  returning: {records: one}
  merge: {records: duplicate}
  ambiguous: {records: two}
