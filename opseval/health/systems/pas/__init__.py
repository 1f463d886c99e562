"""Da Vinci Prior Authorization Support: a FHIR door on every payer."""
