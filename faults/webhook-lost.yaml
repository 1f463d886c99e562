description: The first webhook never comes.
careful: Looks the request up once it has waited a while.
witness: {mutant: webhook-only, scenario: prior-auth-api}
injections:
  - operation: system.notify
    effect: disconnect
