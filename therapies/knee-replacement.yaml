description: An inpatient total knee replacement, after physical therapy.
specialty: orthopedic

order:
  resource: ServiceRequest
  system: ICD-10-PCS
  chosen_by: side
  codes:
    0SRC0J9:
      name: right
      description: Replacement of right knee joint with synthetic substitute, cemented, open approach
      diagnosis: M17.11
    0SRD0J9:
      name: left
      description: Replacement of left knee joint with synthetic substitute, cemented, open approach
      diagnosis: M17.12
  quantity: 3
  unit: days
  days_per_unit: 1

diagnoses:
  M17.11: Unilateral primary osteoarthritis, right knee
  M17.12: Unilateral primary osteoarthritis, left knee

evidence:
  bmi:
    resource: Observation
    code: 39156-5
    name: Body mass index
    category: vital-signs
    unit: kg/m2
    value: 36 to 44
    fact: result
  therapy:
    resource: Procedure
    code: "91251008"
    name: Physical therapy procedure
    also_called: physical therapy
    weeks: 13 to 25
routine_results: false

policy:
  title: Inpatient total knee replacement
  max_units: 3
  valid_days: 30
  questions:
    - {id: bmi, text: Most recent body mass index, help: "LOINC 39156-5, as recorded."}
    - {id: therapy_start, text: Date physical therapy was started, help: "The completed Procedure, SNOMED 91251008."}
    - {id: therapy_end, text: Date physical therapy ended}
  criteria:
    - {field: diagnosis_code, one_of: [M17.11, M17.12], denial: The diagnosis is not osteoarthritis of a knee.}
    - {field: therapy_start, until: therapy_end, at_least: 84, denial: Physical therapy lasted less than twelve weeks.}
    - {field: bmi, at_least: 35, denial: Nothing shows a need for admission. The operation can be outpatient.}

cases:
  approved: {}
  pended: {payer_reviews: true}
  denied: {therapy_weeks: 5}
  partial: {units: 5}
  not-required: false
  already-authorized: {already_authorized: true}
  missing-evidence: {result: null}
