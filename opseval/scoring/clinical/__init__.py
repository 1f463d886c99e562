"""MedAgentBench's two verdicts: by its original rules, and by what the chart means at the end."""
