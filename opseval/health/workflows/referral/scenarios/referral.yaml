description: Get a patient seen by a specialist in their network, and file the note that comes back by fax.
workflow: referral
systems: [fhir, fax]
budgets: {requests: 90, retries: 8, seconds: 600}
cases:
  booked: {}
  no-slot: {first_slot_in_days: 21}
  out-of-network: {in_network: false}
  more-information: {office_wants_more: true}
  patient-declines: {patient_declines: true}
settings:
  payers:
    primary: {id: "99017", name: Larkspur Health Plan}
    former: {id: "99042", name: Tidewell Mutual}
