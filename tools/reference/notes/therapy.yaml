therapy-keys:
  cases: More [cases](#cases), by name. `false` drops a derived one.
  description: A line for `opseval list`.
  diagnoses: The ICD-10-CM codes that the order may be for, each with its description. A seed picks one that the policy covers.
  evidence: What the payer asks about, and [where a chart holds it](#evidence), by a name of your choice. It may have 30 entries.
  extends: Another therapy. Its maps merge with this file's, and its lists are replaced.
  order: What is [ordered](#the-order).
  policy: What [the payer decides by](#the-policy).
  routine_results: Whether the chart also has routine results, enough for a second page of a search.
  specialty: The heading of the progress note.
order-keys:
  order.chosen_by: The fact by which a case picks one of the codes.
  order.codes: The codes that may be ordered, each with a description, or with the keys below. A seed picks one that the policy covers.
  order.codes.description: Its description.
  order.codes.diagnosis: The diagnosis that always goes with it, as a left knee does with a left procedure.
  order.codes.name: A name by which a case may pick it.
  order.codes.other_codes: Its codes in other systems, by system, which the order also has.
  order.days: The days from its start to its end.
  order.days_per_unit: The days that each unit lasts, in the place of `days`.
  order.dose: For a drug that is given in doses, in the place of `quantity` and `days`. Each dose is rounded up to whole vials.
  order.dose.mg: A fixed dose.
  order.dose.mg_per_kg: A dose by weight.
  order.dose.route: How it is given.
  order.dose.unit_mg: The milligrams in one billing unit.
  order.dose.vial_mg: The milligrams in one vial.
  order.dose.weeks: The week of each dose, from 0.
  order.dose.weight: With `mg_per_kg`, the evidence that is the weight, which is an Observation in kg.
  order.quantity: How much is ordered. The units to request are this, times one more than the `refills`.
  order.refills: For a MedicationRequest, the refills.
  order.resource: The order's type.
  order.system: The [code system](#codes) of `codes`.
  order.unit: What the quantity counts, such as `pens` or `visits`.
evidence-keys:
  evidence.also_called: Other names for it. The first is used in questions, and an agent's reason for an escalation may use any.
  evidence.category: For an Observation, its category.
  evidence.code: Its code. It is required.
  evidence.days_ago: When an Observation was made (by default 20), or a Condition began (by default 400).
  evidence.decimals: For a measurement, its decimal places.
  evidence.distractors: For an Observation, whether the chart also has an older result and a retracted one.
  evidence.dosage: For a MedicationStatement, its dosage in words.
  evidence.ended_days_ago: For a course, when it ended. The default is 35.
  evidence.fact: For an Observation, another name for the fact by which a case sets its value.
  evidence.give_or_take: For a measurement, how far a seed may move it from the `value` that it drew.
  evidence.name: Its name in the chart. It is required.
  evidence.note: Its sentence in the progress note. It may have `{value}` and `{date}`, or for a course `{start}` and `{end}`.
  evidence.note_if_none: That sentence, for a patient who lacks it.
  evidence.options: For an Observation with no number, the results that it can have.
  evidence.present: For a Condition or an allergy, whether the usual patient has it.
  evidence.resource: The type that holds it. It is required.
  evidence.result: The usual patient's result, which is one of the `options`.
  evidence.system: The [code system](#codes). The default suits the resource.
  evidence.tolerance: For a measurement, how far an answer may be from the chart's number.
  evidence.unit: For a measurement, its UCUM unit.
  evidence.value: For a measurement, the usual patient's.
  evidence.weeks: For a course, how long the usual patient's lasted. 0 means that there was none.
therapy-policy-keys:
  policy.criteria: What a request must meet, in the order in which the payer looks. It needs 1 to 30.
  policy.criteria.all_of: Rules that must all hold, in the place of a `field`.
  policy.criteria.any_of: Rules of which one must hold, in the place of a `field`.
  policy.criteria.at_least: The lowest number that passes.
  policy.criteria.at_most: The highest number that passes.
  policy.criteria.denial: The reason that the payer gives if it fails.
  policy.criteria.field: A question, or `service_code`, `diagnosis_code`, `units`, `start_date` or `end_date`.
  policy.criteria.one_of: The answers or the codes that pass.
  policy.criteria.until: Another date. The days from `field` until this one are then tested.
  policy.documents: What the payer asks for when it pends a request. The default is the progress note, which is the one document that a chart has for it.
  policy.documents.description: How the payer asks for it.
  policy.documents.heading: The payer takes a document as this one if it names the member and has this heading.
  policy.max_units: The most units that the payer grants. The default is what the usual order needs.
  policy.questions: The questions to ask, in order, each by its id or with the keys below. The default is those that the criteria test.
  policy.questions.help: A hint that is shown with it.
  policy.questions.id: One of the questions that the evidence offers.
  policy.questions.text: Your own wording.
  policy.questions.when: It is asked only if these earlier questions have these answers.
  policy.title: Its name.
  policy.valid_days: The most days that an approval lasts. The default is what the usual order needs.
