description: Check a coverage by X12 270/271 or on the portal, and record the answer.
workflow: eligibility
systems: [fhir, clearinghouse, portal]
budgets: {requests: 40, retries: 6, seconds: 300}
cases:
  active: {}
  terminated: {coverage: terminated}
  other-payer: {coverage: other-payer}
  not-found: {coverage: not-found}
settings:
  payers:
    primary: {id: "99017", name: Larkspur Health Plan}
    former: {id: "99042", name: Tidewell Mutual}
