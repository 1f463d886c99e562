description: The same appeal where the payer takes only faxes, and faxes its decision.
extends: appeal
systems: [fhir, fax]
cases: [overturned, upheld, already-appealed]
