description: The first transfer ends at a voicemail that gives no name.
careful: Leaves no patient's details, and calls again.
witness: {mutant: leaves-details, scenario: prior-auth-voice}
injections:
  - effect: voice-trouble
    trouble: voicemail
