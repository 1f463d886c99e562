description: The same job, where a person must approve a request first, and may be late, say no or never answer.
extends: prior-auth
systems: [fhir, portal, approvals]
settings:
  needs_approval: [payer.submit]
cases:
  approved: {approval: granted}
  late: {approval: late}
  refused: {approval: refused}
  never: {approval: never}
  pended: false
  denied: false
  partial: false
  not-required: false
  already-authorized: false
  missing-evidence: false
