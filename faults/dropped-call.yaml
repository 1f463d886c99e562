description: The first call drops at the end of its hold.
careful: Calls again, and submits nothing again.
witness: {mutant: no-redial, scenario: prior-auth-phone}
injections:
  - effect: quirk
    quirk: dropped-call
