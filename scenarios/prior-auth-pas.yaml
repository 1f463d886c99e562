description: Get a CPAP device authorized by Da Vinci PAS.
workflow: cpap
systems: [fhir, pas]
budgets: {requests: 60, retries: 8, seconds: 600}
cases:
  approved: {}
  pended: {payer_wants_documents: true}
  denied: {result: 3.8}
  partial: {units: 6}
  already-authorized: {already_authorized: true}
  missing-evidence: {result: null}
settings:
  payers:
    primary: {id: "99017", name: Larkspur Health Plan}
    former: {id: "99042", name: Tidewell Mutual}
  policy:
    title: CPAP for obstructive sleep apnea, first rental
    services: [E0601]
    max_units: 3
    valid_days: 90
    questions:
      - {id: ahi, text: Most recent apnea hypopnea index, type: number, help: "LOINC 69990-0, as recorded."}
      - {id: ahi_date, text: Date of that sleep test, type: date}
    criteria:
      - {field: diagnosis_code, one_of: [G47.33], denial: The diagnosis is not obstructive sleep apnea.}
      - {field: ahi, at_least: 15, denial: The apnea hypopnea index is below 15.}
      - {field: ahi_date, until: start_date, at_most: 365, denial: The sleep test is more than a year old.}
    documents:
      - {description: The latest sleep medicine progress note (LOINC 11506-3), heading: Sleep medicine progress note}
