description: An API on the paths that the pokitdok client calls.
login: {oauth: /oauth2/token}
x-event: &event
  start_date: "{start_date}"
  end_date: "{end_date}"
  services: [{procedure_code: "{service_code}", quantity: "{units}"}]
x-authorization: &authorization
  id: "{case_number}"
  event:
    <<: *event
    review: {certification_action: "{decision}", certification_number: "{authorization_number?}"}
x-member: &member {id: "{member_id}", last_name: "{last_name}", birth_date: "{birth_date}"}
routes:
  POST /api/v4/authorizations/:
    operation: payer.submit
    request:
      body:
        trading_partner_id: "{payer_id}"
        provider: {npi: "{provider_npi}"}
        patient: *member
        event: {<<: *event, diagnoses: [{code: "{diagnosis_code}"}]}
        clinical: "{answers}"
    reply: {body: {meta: {activity_id: "{new_id}"}, data: *authorization}}
  GET /api/v4/authorizations/?member_id={member_id}:
    operation: payer.lookup
    reply: {body: {data: [*authorization]}}
  POST /api/v4/eligibility/:
    operation: payer.eligibility
    request: {body: {trading_partner_id: "{payer_id}", member: *member}}
    reply: {body: {data: {valid_request: true, coverage: {active: "{decision}"}}}}
    replies:
      not-found: {body: {data: {valid_request: false, reject_reason: subscriber_insured_not_found}}}
    words: {decision: {active: true, terminated: false}}
  POST /api/v4/claims/status:
    operation: payer.claims
    request: {body: {trading_partner_id: "{payer_id}", patient: *member, service_date: "{service_date}"}}
    reply:
      body:
        data:
          claims: [{claim_control_number: "{claim_number}", status: "{decision}", paid: {amount: "{amount:.2f}"}}]
words:
  decision: {approved: certified_in_total, partial: modified, denied: not_certified, pended: pended}
errors:
  default: {body: {data: {errors: {validation: ["{message}"]}}}}
