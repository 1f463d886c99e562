"""The clinical benchmarks. Each turns its options into an errand, and ships none of the original's files."""
