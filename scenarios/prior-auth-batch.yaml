description: Ten patients at once, in pairs with one name, while the logins expire on different clocks.
extends: prior-auth
workflow: prior-auth-batch
budgets: {requests: 600, retries: 60, seconds: 3000}
cases:
  routine: {patients: [{}, {}, {}, {}, {}, {}, {}, {}, {}, {}]}
  mixed:
    patients:
      - {}
      - {methotrexate_weeks: 6}
      - {payer_wants_documents: true}
      - {payer_wants_documents: true}
      - {already_authorized: true}
      - {}
      - {payer_exempts_product: true}
      - {dose_mg_per_kg: 10}
      - {}
      - {}
  one-missing: {patients: [{}, {}, {}, {tb_result: null}, {}, {}, {}, {}, {}, {}]}
  approved: false
  pended: false
  denied: false
  partial: false
  not-required: false
  already-authorized: false
  missing-evidence: false
settings:
  request_seconds: 2
  login_seconds: {fhir: 130, portal: 210}
