"""The payers' phone lines, as text turns over HTTP."""
