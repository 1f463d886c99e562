description: Our pharmacy benefit manager's API, which decides at once.
login: {header: X-Api-Key}

routes:
  POST /v1/cases:
    operation: payer.submit
    request:
      body:
        cardholderId: "{member_id}"
        ndc: "{service_code}"
        quantity: "{units}"
        diagnosis: "{diagnosis_code}"
        clinical:
          bmi: "{answers.bmi}"
          bmiDate: "{answers.bmi_date}"
          type2Diabetes: "{answers.diabetes}"
          thyroidCancer: "{answers.thyroid_cancer}"
    reply:
      status: 201
      body: &case
        id: "{case_number}"
        status: "{decision}"
        authNumber: "{authorization_number}"
        ndc: "{service_code}"
        through: "{end_date}"

  GET /v1/cases?cardholderId={member_id}:
    operation: payer.lookup
    reply: {body: {cases: [*case]}}

words:
  decision: {approved: APPROVED, denied: DENIED}
