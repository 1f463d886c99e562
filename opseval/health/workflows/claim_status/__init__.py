"""Asking a payer where a claim stands."""
