"""Da Vinci Prior Authorization Support: a FHIR API for every payer."""
