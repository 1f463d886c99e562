description: Every channel is open. One that fails can be left for another, without a duplicate.
extends: prior-auth
systems: [fhir, portal, pas, clearinghouse, phone]
budgets: {requests: 120}
cases:
  by-phone: {payer_wants_call: true}
