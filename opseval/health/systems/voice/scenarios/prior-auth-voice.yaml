description: The call that resolves a pend, with real audio through Twilio's API. It needs the extra `voice`.
extends: prior-auth-phone
systems: [fhir, portal, voice]
