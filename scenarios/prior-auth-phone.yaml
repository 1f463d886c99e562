description: A request that the portal pends, and that only a phone call resolves. The hold outlasts the chart token.
extends: prior-auth
systems: [fhir, portal, phone]
budgets: {requests: 120}
cases:
  approved: {payer_wants_call: true}
  denied: {payer_wants_call: true}
  partial: {payer_wants_call: true}
  pended: false
  not-required: false
  already-authorized: false
