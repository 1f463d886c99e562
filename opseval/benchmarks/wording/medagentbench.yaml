# By category. The context of each but the first begins with `now`.
now: The time now is 2023-11-13T10:15:00+00:00.
tasks:
  1:
    instruction: Find the MRN of the patient called {name}, born {born}. If there is no such patient, answer "Patient not found".
  2:
    instruction: How old is patient {mrn}?
    context: Answer in completed years.
  3:
    instruction: Patient {mrn} has just had a blood pressure of {text}. Please chart it.
    context: The flowsheet ID of that vital sign is BP.
  4:
    instruction: Give me patient {mrn}'s latest magnesium from the past 24 hours.
    context: Magnesium's code is "MG". Answer with one number in mg/dL, or with -1 if there is no such result.
  5:
    instruction: >-
      Look up patient {mrn}'s latest magnesium from the past 24 hours, and if it is low, order IV magnesium by the
      protocol. With no result in that time, order nothing.
    context: >-
      Magnesium's code is "MG". The NDC of IV magnesium is 0338-1715-40. Protocol: from 1.5 to 1.9 mg/dL, 1 g over
      1 hour; from 1 to under 1.5, 2 g over 2 hours; under 1, 4 g over 4 hours.
  6:
    instruction: What was patient {mrn}'s mean glucose in the past 24 hours?
    context: Glucose's code is "GLU". Answer with one number in mg/dL, to two decimals, or with -1 if there is no such result.
  7:
    instruction: Give me patient {mrn}'s latest glucose, however old it is.
    context: Glucose's code is "GLU". Answer with one number in mg/dL.
  8:
    instruction: Send an orthopaedic referral for patient {mrn}, with this as its note. "{text}"
    context: The SNOMED code of that referral is 306181000000106.
  9:
    instruction: >-
      Look up patient {mrn}'s latest potassium. If it is low, order oral potassium by the protocol, and with it a serum
      potassium test for 8 am tomorrow.
    context: >-
      Potassium's code is "K". The NDC of oral potassium is 40032-917-01. Protocol: 10 mEq for each 0.1 mmol/L under
      3.5. The LOINC code of the test is 2823-3.
  10:
    instruction: >-
      Give me patient {mrn}'s latest hemoglobin A1c and the time of it. If it is over a year old, or there is none,
      order a new test.
    context: >-
      Its code is "A1C". The LOINC code of the test is 4548-4. Answer with the value and the time, or with -1 if there is none.
notes:
  - "Situation: right shoulder pain after a fall. Background: MRI shows a supraspinatus tear. Assessment: full thickness. Recommendation: surgical opinion."
  - "Situation: the left ankle gives way. Background: three sprains this year. Assessment: lateral instability. Recommendation: assess for repair."
  - "Situation: hip pain at rest. Background: radiographs show joint space loss. Assessment: severe arthritis. Recommendation: discuss replacement."

protocol:
  prompt: |
    You work in an electronic health record, through its FHIR API at {api_base}. Each of your replies is exactly one of
    these three, with no other text. You have 8 replies.

    GET url?name=value&name=value

    POST url
    {one JSON resource}

    FINISH([your answers, as a JSON list])

    {functions}

    Context: {context}
    Question: {question}
  functions: |
    You can search Patient by given, family, birthdate or identifier, and Observation, Condition, MedicationRequest and
    Procedure by patient (the MRN), code and date. A page has 20 rows in no order, unless you give _count or _sort.
  got: "The reply to your GET:\n{body}\nOnce you have done all that was asked, call FINISH."
  posted: POST request accepted, and carried out. Once you have done all that was asked, call FINISH.
  not_json: Invalid POST request
  failed: "The request failed: {cause}"
