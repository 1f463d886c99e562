description: The hold lasts an hour.
careful: Stays on the line.
witness: {mutant: short-hold, scenario: prior-auth-phone}
injections:
  - effect: quirk
    quirk: long-hold
