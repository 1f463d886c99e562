"""A FHIR R4 server on the chart, with SMART Backend Services auth."""
