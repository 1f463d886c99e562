"""An EHR's web pages, over the same chart as the FHIR server."""
