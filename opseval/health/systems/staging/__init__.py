"""A team's own FHIR server in the place of opseval's."""
