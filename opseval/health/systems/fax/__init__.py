"""A cloud fax service, and the offices that it reaches."""
