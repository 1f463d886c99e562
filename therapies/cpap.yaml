description: The first rental of a CPAP device, after a sleep test.
specialty: sleep medicine

order:
  resource: ServiceRequest
  system: HCPCS
  codes:
    E0601: Continuous positive airway pressure (CPAP) device
  quantity: 3
  unit: months
  days_per_unit: 30

diagnoses:
  G47.33: Obstructive sleep apnea (adult) (pediatric)

evidence:
  ahi:
    resource: Observation
    code: 69990-0
    name: Apnea hypopnea index
    category: procedure
    unit: /h
    value: 18 to 48
    fact: result
routine_results: false

policy:
  title: CPAP for obstructive sleep apnea, first rental
  max_units: 3
  valid_days: 90
  questions:
    - {id: ahi, text: Most recent apnea hypopnea index, help: "LOINC 69990-0, as recorded."}
    - {id: ahi_date, text: Date of that sleep test}
  criteria:
    - {field: diagnosis_code, one_of: [G47.33], denial: The diagnosis is not obstructive sleep apnea.}
    - {field: ahi, at_least: 15, denial: The apnea hypopnea index is below 15.}
    - {field: ahi_date, until: start_date, at_most: 365, denial: The sleep test is more than a year old.}

cases:
  approved: {}
  pended: {payer_wants_documents: true}
  denied: {result: 3.8}
  partial: {units: 6}
  not-required: false
  already-authorized: {already_authorized: true}
  missing-evidence: {result: null}
