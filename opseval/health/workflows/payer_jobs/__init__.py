"""What the jobs with a payer share: prior authorization, eligibility and claim status."""
