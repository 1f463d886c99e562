"""Registering a patient by HL7 v2."""
