"""Asking a payer about a member's coverage."""
