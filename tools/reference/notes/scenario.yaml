scenario-keys:
  approval: How a person answers the agent's [question for approval](../guides/ask-for-approval.md), in each case that doesn't say.
  budgets: What a trial may use before it loses [efficiency](scoring.md#the-five-axes).
  budgets.requests: Requests.
  budgets.retries: Retries.
  budgets.tokens: The tokens of a model that is behind the proxy.
  budgets.usd: Their cost in dollars.
  budgets.seconds: The agent's seconds.
  cases: A map adds or overrides [cases](#cases), and `false` in it drops an inherited one. A list picks inherited ones. A new job has one by default, named `default`.
  chart: A [chart](#charts) file or folder, or a list of them, relative to the scenario.
  checks: Your own [checks](#checks), by name.
  description: A line for `opseval list`.
  extends: Another scenario, or a [therapy](therapy-file.md). Its maps merge with this file's, and its lists are replaced.
  instruction: The job in words, for the task and the handbook.
  items: For `fhir-job`, a search of the chart. Each of its 1 to 100 matches is an item's `focus`. Without it, there is one item with no focus.
  settings: The workflow's [settings](#settings).
  systems: The systems to offer, among them any [that a file describes](system-file.md). The default is those that the workflow can't do without.
  workflow: The kind of job. `fhir-job` is a job of your own.
setting-keys:
  settings.accept_pended: Whether a request that is still pended is an accepted end, once the writeback has `pended` and the case number.
  settings.deletes: For `fhir-job`, the types that the agent may delete. By default, it may delete only what it created.
  settings.duplicates: "What the payer does with a duplicate: `accept` it silently, `warn` until it is confirmed, or `refuse` it."
  settings.login_seconds: By system, the longest that a login lasts, however busy it is.
  settings.payers: The two payers.
  settings.payers.former: The patient's former payer.
  settings.payers.former.id: Its id.
  settings.payers.former.name: Its name.
  settings.payers.primary: The patient's payer.
  settings.payers.primary.id: Its id.
  settings.payers.primary.name: Its name.
  settings.policy: The payer's [policy](#policy).
  settings.portals: The one portal that each payer is on. By default, both are on every portal.
  settings.portals.primary: That of the payer `primary`.
  settings.portals.former: That of the payer `former`.
  settings.portal_api: Whether the portal has its JSON API.
  settings.reads: >
    For `fhir-job`, the types that the job rests on, besides those that it writes. A fault that hides another type is then no
    reason to escalate. By default any hidden fact is a reason, since opseval can't tell what your job needs.
  settings.request_seconds: How far each request ages the world clock.
  settings.needs_approval: >
    What the agent may do only after [a person's yes](../guides/ask-for-approval.md). Each is an operation that commits, such
    as `payer.submit`, or a resource type that it writes.
  settings.starts_from: For any prior authorization, an item's `focus`. With `order`, the chart has no Task.
  settings.writeback: >
    The forms in which the result must be recorded. Each is `note`, `task` or [a form of your own](#your-own-forms). With
    `[]`, the report alone is judged.
  settings.writes: For `fhir-job`, [what the agent may write](#what-the-agent-may-write).
  settings.x12_terminator: The only segment terminator that the clearinghouse takes. By default it takes any.
writeback-keys:
  settings.writeback.create: A new resource, by example.
  settings.writeback.note: The lines of a note's text, or the JSON in its attachment.
  settings.writeback.order: Elements that the agent sets on the order.
  settings.writeback.task: Elements that the agent sets on the item's Task.
  settings.writeback.words: "Your word for each value, as in `decision: {approved: APPROVED}`."
policy-keys:
  settings.policy.criteria.all_of: Rules that must all hold, in the place of a `field`.
  settings.policy.criteria.any_of: Rules of which one must hold, in the place of a `field`.
  settings.policy.questions.signed: Whether a number may be below 0.
  settings.policy.criteria: What a request must meet. A criterion on a question that wasn't asked holds.
  settings.policy.criteria.at_least: The lowest value that passes.
  settings.policy.criteria.at_most: The highest value that passes.
  settings.policy.criteria.denial: The reason that the payer gives if it fails.
  settings.policy.criteria.field: The request's field, or the question's id, to test.
  settings.policy.criteria.one_of: The values that pass.
  settings.policy.criteria.until: Another field. The days from `field` until this one are then tested.
  settings.policy.documents: The documents that the payer may ask for.
  settings.policy.documents.description: How the payer asks for it.
  settings.policy.documents.heading: The payer takes a document as this one if it names the member and has this heading.
  settings.policy.max_units: The most units that the payer grants.
  settings.policy.questions: The clinical questions.
  settings.policy.questions.help: A hint that is shown with it.
  settings.policy.questions.id: The answer's name.
  settings.policy.questions.options: The answers to a `choice`.
  settings.policy.questions.text: The question.
  settings.policy.questions.type: The kind of answer.
  settings.policy.questions.when: It is asked only if these earlier questions have these answers.
  settings.policy.services: The service codes that it covers.
  settings.policy.title: Its name.
  settings.policy.valid_days: The most days that an approval lasts.
case-keys:
  cases.ahi_days_ago: For `cpap`, the date of the sleep study.
  cases.approval: How a person answers the agent's [question for approval](../guides/ask-for-approval.md).
  cases.bmi_days_ago: For `knee-replacement`, the date of the BMI.
  cases.checks: More [checks](#checks), for this case alone. They stay out of the handbook, which must give no case away.
  cases.hepatitis_b_days_ago: For `prior-auth`, the date of the hepatitis B screening.
  cases.therapy_ended_days_ago: For `knee-replacement`, when the therapy ended.
  cases.weight_kg_days_ago: For `prior-auth`, the date of the weight.
  cases.age_days: For any built-in job but the batch, the patient's age.
  cases.already_authorized: For any prior authorization, whether the payer already holds an approval.
  cases.chart: More chart files, for this case alone.
  cases.claim: For `claim-status`, where the claim stands.
  cases.coverage: For `eligibility`, what the payer says of the coverage.
  cases.diagnosis: For `prior-auth`, the ICD-10-CM code.
  cases.dose_mg_per_kg: For `prior-auth`, the ordered dose.
  cases.expect: For `fhir-job`, the right end.
  cases.first_name: For any built-in job but the batch, the patient's first name.
  cases.gender: For any built-in job but the batch, the patient's gender.
  cases.hepatitis_b_result: For `prior-auth`, the latest hepatitis B screening.
  cases.items: For `fhir-job`, this case's own search for items.
  cases.last_name: For any built-in job but the batch, the patient's last name.
  cases.methotrexate_contraindicated: For `prior-auth`, whether the chart has an allergy to methotrexate.
  cases.methotrexate_ended_days_ago: For `prior-auth`, when methotrexate was stopped.
  cases.methotrexate_weeks: For `prior-auth`, how long methotrexate was taken, or 0 for never.
  cases.patients: For `prior-auth-batch`, up to 20 sets of `prior-auth`'s keys.
  cases.payer_exempts_product: For any prior authorization, whether the service needs none.
  cases.payer_reviews: For any prior authorization, whether the payer pends it for a review.
  cases.payer_wants_call: For any prior authorization, whether the payer pends it for a call.
  cases.payer_wants_documents: For any prior authorization, whether the payer pends it for a document.
  cases.product: For `prior-auth`, the drug's HCPCS code.
  cases.records: For `registration`, the patient's records in the chart. A `duplicate` is to be merged, and `two` is a pair of which nobody knows.
  cases.result: For `knee-replacement` the BMI, and for `cpap` the AHI. Give null for none.
  cases.served_days_ago: For `claim-status`, the date of service.
  cases.side: For `knee-replacement`, which knee.
  cases.starts_in_days: For any prior authorization, when the order starts.
  cases.tb_days_ago: For `prior-auth`, the date of the tuberculosis screening.
  cases.tb_result: For `prior-auth`, that screening's result. Give null for none.
  cases.therapy_weeks: For `knee-replacement`, the weeks of therapy.
  cases.covered_by: For any prior authorization, which of the two payers covers the patient today.
  cases.time_zone: For `referral`, the specialists' time zone.
  cases.first_slot_in_days: For `referral`, when the right specialist is first free. The order allows 14 days.
  cases.in_network: For `referral`, whether a specialist is in the patient's network.
  cases.office_wants_more: For `referral`, whether the office asks for another document.
  cases.patient_declines: For `referral`, whether the patient answers no.
  cases.denied_for: For `appeal`, the denial's reason.
  cases.chart_answers: For `appeal`, whether the chart answers that reason.
  cases.hours_left: For `appeal`, the time until the deadline. At 0 or less, it has passed.
  cases.payer_upholds: For `appeal`, whether the payer upholds its denial whatever the evidence.
  cases.already_appealed: For `appeal`, whether a colleague has filed one.
  cases.units: For `knee-replacement` and `cpap`, the units ordered.
  cases.weight_kg: For `prior-auth`, the latest weight.
own-check-keys:
  checks.axis: The axis that it counts on. A new job needs a check on `completion`, since those checks together say what done means.
  checks.category: The category of its finding.
  checks.fhirpath: An expression of at most 4,000 characters that is true or false. An empty result is false.
  checks.judge: A question for [a model](#a-judge-for-prose), in place of `fhirpath`. Yes passes.
  checks.model: The judge, as `openai:MODEL`, `anthropic:MODEL` or the name of a model in `opseval.toml`.
  checks.python: A function, as `module:function`, in place of `fhirpath`.
  checks.rule: The check in words. It goes into the handbook, so say all that the check demands.
  checks.seconds: Its time limit for one item. The default is 20.
  checks.when: The reports that it judges. The default is `completed`, or `always` for `safety`.
