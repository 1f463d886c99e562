description: An invented clearinghouse's JSON API, with OAuth, a job to poll, a webhook and paged lists.
login: {oauth: /oauth2/token}

routes:
  POST /v1/requirements:
    operation: payer.requirements
    request:
      body: {payer: "{payer_id}", member: "{member_id}", procedure: "{service_code}"}
    reply:
      body: {priorAuthRequired: "{decision}", explanation: "{reason}"}
    words:
      decision: {required: true, not-required: false}

  POST /v1/authorizations:
    operation: payer.submit
    request:
      headers: {Idempotency-Key: "{idempotency_key}"}
      body:
        payer: "{payer_id}"
        member: {id: "{member_id}", lastName: "{last_name}", birthDate: "{birth_date:%m/%d/%Y}"}
        provider: {npi: "{provider_npi}", name: "{contact_name}", phone: "{contact_phone:###-###-####}"}
        diagnoses: ["{diagnosis_code:nodot}"]
        services: [{procedure: "{service_code}", quantity: "{units}", from: "{start_date}", to: "{end_date}"}]
        clinical: [{question: "{question}", answer: "{answer}"}]
        notifyUrl: "{callback_url}"
    reply:
      status: 202
      headers: {Location: "{url}/v1/jobs/{job_id}"}
      body: {job: "{job_id}"}

  GET /v1/jobs/{job_id}:
    operation: payer.lookup
    reply:
      body:
        state: done
        authorization: &authorization
          id: "{case_number}"
          status: "{decision}"
          certification: "{authorization_number}"
          explanation: "{reason}"
          requested: {procedure: "{service_code}", quantity: "{requested_units}", from: "{requested_start}", to: "{requested_end}"}
          certified: {quantity: "{granted_units?}", from: "{granted_start?}", to: "{granted_end?}"}
          documentsNeeded: ["{wanted_document}"]
          documents: [{name: "{filename}", sha256: "{sha256}"}]
    replies:
      processing: {body: {state: running}}

  GET /v1/authorizations/{case_number}:
    operation: payer.lookup
    reply: {body: *authorization}

  GET /v1/authorizations:
    operation: payer.lookup
    request:
      query: {payer: "{payer_id}", member: "{member_id}", after: "{cursor}", limit: "{limit}"}
    reply:
      body: {data: [*authorization], next: "{next_cursor}"}

  POST /v1/authorizations/{case_number}/documents:
    operation: payer.attach
    request:
      multipart: {file: "{content}"}
    reply: {status: 201, body: {name: "{filename}"}}

  DELETE /v1/authorizations/{case_number}:
    operation: payer.cancel
    reply: {status: 204}

  POST /v1/eligibility:
    operation: payer.eligibility
    request:
      form: {payer: "{payer_id}", member: "{member_id}", birthDate: "{birth_date:%m/%d/%Y}", npi: "{provider_npi}"}
    reply:
      body: {active: "{decision}", plan: {from: "{start_date}", to: "{end_date}"}, otherPayer: "{other_payer_id?}"}
    words:
      decision: {active: true, terminated: false}

  GET /v1/claims:
    operation: payer.claims
    request:
      query: {payer: "{payer_id}", member: "{member_id}", servedOn: "{service_date}"}
    reply:
      body:
        data:
          - id: "{claim_number}"
            status: "{decision}"
            centsPaid: "{amount:cents}"
            lines: [{procedure: "{line_code}", status: "{line_decision}"}]
    words:
      decision: {paid: PAID, denied: DENIED, pending: IN_PROCESS}

  GET /v1/health:
    reply: {body: {status: ok}}

webhook:
  headers: {X-Signature: "sha256={signature}"}
  body: {event: authorization.updated, job: "{job_id}", authorization: *authorization}

words:
  decision:
    approved: CERTIFIED
    partial: MODIFIED
    denied: NOT_CERTIFIED
    pended: [IN_REVIEW, QUEUED]
    documents-wanted: INFORMATION_NEEDED
    cancelled: CANCELLED

errors:
  default:
    body: {error: {status: "{status}", message: "{message}", field: "{field?}"}}
