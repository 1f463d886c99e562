description: Get an inpatient knee replacement authorized by X12 278.
extends: ../therapies/knee-replacement.yaml
systems: [fhir, clearinghouse]
budgets: {requests: 60}
settings:
  x12_terminator: "~"
