description: Get a CPAP device authorized by Da Vinci PAS.
extends: ../therapies/cpap.yaml
systems: [fhir, pas]
budgets: {requests: 60}
