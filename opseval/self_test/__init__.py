"""Proves that checks and faults catch what they should, and validates a project's files."""
