"""Plans trials, runs them, and saves their results."""
