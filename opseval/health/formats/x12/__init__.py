"""X12 5010: segments, envelopes and acknowledgments."""
