description: The same job through a described API, which answers with a job to poll and a webhook.
extends: prior-auth
systems: [fhir, sample-api]
