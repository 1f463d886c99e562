description: An MRI of the lumbar spine, which needs six weeks of conservative care first.
specialty: spine clinic

order:
  resource: ServiceRequest
  system: HCPCS
  codes:
    S8042: Magnetic resonance imaging (MRI), low-field
  unit: study
  days: 60

diagnoses:
  M54.16: Radiculopathy, lumbar region
  M54.50: Low back pain, unspecified

evidence:
  pain:
    resource: Observation
    code: 72514-3
    name: Pain severity
    category: survey
    unit: "{score}"
    value: 5 to 6
    decimals: 0
    days_ago: 6
    note: "Pain severity on {date}: {value} of 10."
  therapy:
    resource: Procedure
    code: "91251008"
    name: Physical therapy procedure
    also_called: physical therapy
    weeks: 7 to 12
    ended_days_ago: 10 to 60
  naproxen:
    resource: MedicationStatement
    code: "7258"
    name: naproxen
    dosage: 500 mg twice a day
    weeks: 4 to 10
  cauda_equina:
    resource: Condition
    code: G83.4
    name: Cauda equina syndrome
    days_ago: 6

policy:
  title: MRI of the lumbar spine
  criteria:
    - any_of:
        - {field: cauda_equina, one_of: "yes"}
        - all_of:
            - {field: therapy_start, until: therapy_end, at_least: 42}
            - {field: therapy_taken, one_of: "yes"}
            - {field: naproxen_taken, one_of: "yes"}
      denial: With no red flag, six weeks of physical therapy and an anti-inflammatory drug must come first.
    - {field: therapy_end, until: start_date, at_most: 180, denial: Physical therapy ended more than six months ago.}
    - {field: pain, at_least: 4, denial: The pain is less than 4 of 10.}
    - {field: diagnosis_code, one_of: M54.16, denial: Low back pain alone needs no imaging.}

cases:
  approved-red-flag: {cauda_equina: true, therapy_weeks: 0, naproxen_weeks: 0}
