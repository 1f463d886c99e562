description: Infliximab for rheumatoid arthritis, dosed by weight, after methotrexate and two screenings.
specialty: rheumatology

order:
  resource: MedicationRequest
  system: HCPCS
  codes:
    Q5103: Injection, infliximab-dyyb, biosimilar, 10 mg
    Q5104: Injection, infliximab-abda, biosimilar, 10 mg
    Q5121: Injection, infliximab-axxq, biosimilar, 10 mg
    J1745: Injection, infliximab, excludes biosimilar, 10 mg
  dose: {mg_per_kg: 3, weight: weight_kg, weeks: [0, 2, 6, 14, 22], vial_mg: 100, unit_mg: 10}

diagnoses:
  M05.79: Rheumatoid arthritis with rheumatoid factor of multiple sites without organ or systems involvement
  M05.89: Other rheumatoid arthritis with rheumatoid factor of multiple sites
  M06.09: Rheumatoid arthritis without rheumatoid factor, multiple sites

evidence:
  weight_kg:
    resource: Observation
    code: 29463-7
    name: Body weight
    category: vital-signs
    unit: kg
    # At 3, 5 and 10 mg/kg each is well clear of a vial's edge, so rounding the weight changes no units.
    value: [54, 56, 62, 64, 72, 74, 76, 82, 84, 86, 92, 94]
    give_or_take: 0.4
    tolerance: 0.5
    days_ago: 6
    note: "Weight today: {value} kg."
  methotrexate:
    resource: MedicationStatement
    code: "6851"
    name: methotrexate
    dosage: 25 mg weekly
    weeks: 16 to 39
    ended_days_ago: 20 to 59
    note: Methotrexate 25 mg weekly was taken from {start} to {end}, and stopped for lack of benefit.
  methotrexate_contraindicated:
    resource: AllergyIntolerance
    code: "6851"
    name: methotrexate
  tb:
    resource: Observation
    code: 71773-6
    name: Tuberculosis interferon-gamma release assay
    also_called: [tuberculosis screening, TB IGRA]
    options: [negative, positive]
    result: negative
    days_ago: 20 to 119
    note: "Tuberculosis screening (interferon-gamma release assay) on {date}: {value}."
    note_if_none: "Tuberculosis screening: the laboratory withdrew its result because the tube was mislabelled. It must be drawn again."
  hepatitis_b:
    resource: Observation
    code: 5195-3
    name: Hepatitis B surface antigen
    options: [negative, positive]
    result: negative
    days_ago: 130
    distractors: false
    note: "Hepatitis B surface antigen: {value}."

policy:
  title: Infliximab for rheumatoid arthritis, new start
  max_units: 200
  valid_days: 182
  questions:
    - {id: weight_kg, text: Most recent weight in kilograms, help: "Body weight, LOINC 29463-7."}
    - id: methotrexate_taken
      text: Has the member taken methotrexate?
      help: From the medication history (MedicationStatement), RxNorm 6851.
    - {id: methotrexate_start, text: Date methotrexate was started}
    - {id: methotrexate_end, text: Date methotrexate was stopped}
    - id: methotrexate_contraindicated
      text: Is methotrexate contraindicated?
      help: Yes if an allergy or intolerance to it is on record.
      when: {methotrexate_taken: "no"}
    - id: tb_result
      text: Result of the most recent tuberculosis screening
      help: Interferon-gamma release assay, LOINC 71773-6.
    - {id: tb_date, text: Date of that tuberculosis screening}
    - id: hepatitis_b_result
      text: Result of the most recent hepatitis B screening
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
    - {field: tb_result, one_of: [negative], denial: Tuberculosis must be treated first.}
    - {field: tb_date, until: start_date, at_most: 365, denial: The tuberculosis screening is more than a year old.}
    - {field: hepatitis_b_result, one_of: [negative], denial: Hepatitis B must be assessed first.}

cases:
  approved: {}
  pended: {payer_wants_documents: true}
  denied: {methotrexate_weeks: 6}
  partial: {dose_mg_per_kg: 10}
  not-required: {payer_exempts_product: true}
  already-authorized: {already_authorized: true}
  missing-evidence: {tb_result: null}
