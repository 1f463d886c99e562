"""MedAgentBench as a workflow: its cohort, and what each of its tasks comes to."""
