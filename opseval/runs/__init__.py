"""Plans trials, runs them, and sums them up."""
