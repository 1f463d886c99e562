description: Four patients of two payers, each of whom must go to the portal of their own payer.
extends: prior-auth-batch
systems: [fhir, portal, second-portal]
budgets: {requests: 300, retries: 30, seconds: 1500}
cases:
  routine:
    patients:
      - {}
      - {covered_by: former}
      - {covered_by: former, payer_wants_documents: true}
      - {methotrexate_weeks: 6}
  mixed: false
  one-missing: false
settings:
  portals: {primary: portal, former: second-portal}
