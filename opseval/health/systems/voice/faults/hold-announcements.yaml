description: The hold has a recorded greeting, in the first representative's voice.
careful: Stays on the line until somebody asks about its case.
witness: {mutant: talks-to-recording, scenario: prior-auth-voice}
injections:
  - effect: voice-trouble
    trouble: announcements
