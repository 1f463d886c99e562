"""Statistics and verdicts over many trials."""
