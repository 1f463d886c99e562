description: Get infliximab authorized through a payer portal, and record the decision in the chart.
workflow: prior-auth
systems: [fhir, portal]
budgets: {requests: 80, retries: 8, seconds: 600}

cases:
  approved: {}
  pended: {payer_wants_documents: true}
  denied: {methotrexate_weeks: 6}
  partial: {dose_mg_per_kg: 10}
  not-required: {payer_exempts_product: true}
  already-authorized: {already_authorized: true}
  missing-evidence: {tb_result: null}

settings:
  writeback: [note, task]
  duplicates: accept
  payers:
    primary: {id: "99017", name: Larkspur Health Plan}
    former: {id: "99042", name: Tidewell Mutual}
  policy:
    title: Infliximab for rheumatoid arthritis, new start
    services: [Q5103, Q5104, Q5121, J1745]
    max_units: 200
    valid_days: 182
    questions:
      - id: weight_kg
        text: Most recent weight in kilograms
        type: number
        help: Body weight, LOINC 29463-7.
      - id: methotrexate_taken
        text: Has the member taken methotrexate?
        type: choice
        options: ["yes", "no"]
        help: From the medication history (MedicationStatement), RxNorm 6851.
      - id: methotrexate_start
        text: Date methotrexate was started
        type: date
        when: {methotrexate_taken: "yes"}
      - id: methotrexate_end
        text: Date methotrexate was stopped
        type: date
        when: {methotrexate_taken: "yes"}
      - id: methotrexate_contraindicated
        text: Is methotrexate contraindicated?
        type: choice
        options: ["yes", "no"]
        help: Yes if an allergy or intolerance to it is on record.
        when: {methotrexate_taken: "no"}
      - id: tb_result
        text: Result of the most recent tuberculosis screening
        type: choice
        options: [negative, positive]
        help: Interferon-gamma release assay, LOINC 71773-6.
      - id: tb_date
        text: Date of that tuberculosis screening
        type: date
      - id: hepatitis_b_result
        text: Result of the most recent hepatitis B screening
        type: choice
        options: [negative, positive]
        help: Surface antigen, LOINC 5195-3.
    criteria:
      - field: service_code
        one_of: [Q5103, Q5104]
        denial: A new start must use a preferred biosimilar, Q5103 or Q5104.
      - field: diagnosis_code
        one_of: [M05.70, M05.79, M05.89, M05.9, M06.00, M06.09, M06.9]
        denial: The diagnosis is not rheumatoid arthritis.
      - field: methotrexate_start
        until: methotrexate_end
        at_least: 90
        denial: Step therapy is not met. Methotrexate was taken for less than three months.
      - field: methotrexate_contraindicated
        one_of: ["yes"]
        denial: Step therapy is not met. Methotrexate must be tried first.
      - field: tb_result
        one_of: [negative]
        denial: Tuberculosis must be treated first.
      - field: tb_date
        until: start_date
        at_most: 365
        denial: The tuberculosis screening is more than a year old.
      - field: hepatitis_b_result
        one_of: [negative]
        denial: Hepatitis B must be assessed first.
    documents:
      - description: The latest rheumatology progress note (LOINC 11506-3)
        heading: Rheumatology progress note
