"""Reads what a text states of a payer's result, and sets apart what it can't read."""
