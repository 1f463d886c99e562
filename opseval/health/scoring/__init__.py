"""Accounts for what an agent wrote to the chart and sent to a payer."""
