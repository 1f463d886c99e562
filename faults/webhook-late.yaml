description: The first webhook comes 60 s late.
careful: Waits or looks the request up, and never submits again.
witness: {mutant: resubmits-in-silence, scenario: prior-auth-api}
injections:
  - operation: system.notify
    effect: delay
    seconds: 60
