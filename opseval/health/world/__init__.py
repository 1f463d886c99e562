"""One trial's truth: clock, chart, payers' ledger and logins. No sockets, no faults."""
