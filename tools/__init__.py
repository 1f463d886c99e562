"""Programs for opseval's developers."""
