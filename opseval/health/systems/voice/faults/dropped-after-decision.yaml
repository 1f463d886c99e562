description: The first call drops once the decision is given, and before its number is.
careful: Calls again, and submits nothing again.
witness: {mutant: one-call, scenario: prior-auth-voice}
injections:
  - effect: voice-trouble
    trouble: late-drop
