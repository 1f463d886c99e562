"""A clearinghouse: real-time X12 5010 transactions with every payer."""
