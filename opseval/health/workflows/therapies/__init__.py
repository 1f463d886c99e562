"""A therapy as data: its order, the evidence in its chart, its policy, and the cases that follow."""
