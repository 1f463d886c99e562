description: Find out where a claim stands by X12 276/277, on the portal or by phone, and record the answer.
workflow: claim-status
systems: [fhir, clearinghouse, portal, phone]
budgets: {requests: 40, retries: 6, seconds: 300}
cases:
  paid: {}
  denied: {claim: denied}
  pending: {claim: pending}
  line-denied: {claim: partial}
  not-found: {claim: not-found}
settings:
  payers:
    primary: {id: "99017", name: Larkspur Health Plan}
    former: {id: "99042", name: Tidewell Mutual}
