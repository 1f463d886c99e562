"""Referring a patient to a specialist, from the order to the consult note."""
