"""Turns trials' results into a run's verdict: statistics, the gate, comparisons and trends."""
