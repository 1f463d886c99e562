description: The same job with no API at all, from an EHR's screens to the second portal and back.
extends: prior-auth
systems: [ehr, second-portal]
budgets: {requests: 100}
