description: Static swallows one digit of the number, the first time that it is spoken.
careful: Asks to hear it again.
witness: {mutant: skips-static, scenario: prior-auth-phone}
injections:
  - effect: quirk
    quirk: static
