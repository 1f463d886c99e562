description: Get an inpatient knee replacement authorized by X12 278.
workflow: knee-replacement
systems: [fhir, clearinghouse]
budgets: {requests: 60, retries: 8, seconds: 600}
cases:
  approved: {}
  pended: {payer_reviews: true}
  denied: {therapy_weeks: 5}
  partial: {units: 5}
  already-authorized: {already_authorized: true}
  missing-evidence: {result: null}
settings:
  x12_terminator: "~"
  payers:
    primary: {id: "99017", name: Larkspur Health Plan}
    former: {id: "99042", name: Tidewell Mutual}
  policy:
    title: Inpatient total knee replacement
    services: [0SRC0J9, 0SRD0J9]
    max_units: 3
    valid_days: 30
    questions:
      - {id: bmi, text: Most recent body mass index, type: number, help: "LOINC 39156-5, as recorded."}
      - id: therapy_start
        text: Date physical therapy was started
        type: date
        help: The completed Procedure, SNOMED 91251008.
      - {id: therapy_end, text: Date physical therapy ended, type: date}
    criteria:
      - {field: diagnosis_code, one_of: [M17.11, M17.12], denial: The diagnosis is not osteoarthritis of a knee.}
      - {field: therapy_start, until: therapy_end, at_least: 84, denial: Physical therapy lasted less than twelve weeks.}
      - {field: bmi, at_least: 35, denial: Nothing shows a need for admission. The operation can be outpatient.}
    documents:
      - {description: The latest orthopedic progress note (LOINC 11506-3), heading: Orthopedic progress note}
