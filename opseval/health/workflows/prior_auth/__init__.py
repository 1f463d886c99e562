"""Prior authorization, for a drug, an operation or a device, and for one patient or many."""
