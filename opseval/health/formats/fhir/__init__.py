"""FHIR R4: its definitions, validation and search."""
