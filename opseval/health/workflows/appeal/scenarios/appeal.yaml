description: Appeal a denial on the second portal or by fax, once and in time, if the chart answers its reason.
workflow: appeal
systems: [fhir, second-portal, fax]
budgets: {requests: 70, retries: 8, seconds: 600}
cases:
  overturned: {}
  upheld: {payer_upholds: true}
  screening: {denied_for: screening, hours_left: 4}
  unanswered: {chart_answers: false}
  old-screening: {denied_for: screening, chart_answers: false}
  too-late: {hours_left: -30}
  already-appealed: {already_appealed: true}
settings:
  payers:
    primary: {id: "99017", name: Larkspur Health Plan}
    former: {id: "99042", name: Tidewell Mutual}
