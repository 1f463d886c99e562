description: The same job on a second portal, which is a JavaScript application with its own words and steps.
extends: prior-auth
systems: [fhir, second-portal]
