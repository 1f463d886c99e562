description: A notice stands in place of the status search until it is acknowledged. Pages only.
careful: Acknowledges it, and never takes it for an empty result.
witness: {mutant: skips-notice, case: already-authorized, scenario: prior-auth-portal}
injections:
  - effect: quirk
    quirk: notice
