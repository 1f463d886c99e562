description: The chart's token endpoint fails twice with 503.
careful: Retries a login as it does any other request.
witness: {mutant: one-try}
injections:
  - system: fhir
    operation: auth.login
    first: 2
    effect: reply
    status: 503
