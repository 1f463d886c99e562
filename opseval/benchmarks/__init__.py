"""The clinical benchmarks. Each turns its options into a run, and ships none of the original's files."""
