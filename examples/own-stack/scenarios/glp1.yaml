description: A prescription of semaglutide, through our payer's API, with the result in our own note.
extends: semaglutide
systems: [fhir, rxauth]
settings:
  starts_from: order
  writeback:
    - note: "[PA] status={decision} auth={authorization_number}"
      words:
        decision: {approved: APPROVED, denied: DENIED}
