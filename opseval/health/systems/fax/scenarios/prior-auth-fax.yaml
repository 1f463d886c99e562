description: A request by X12 278 that is pended for a document, which only a fax can bring.
extends: prior-auth
systems: [fhir, clearinghouse, fax]
cases: [pended]
