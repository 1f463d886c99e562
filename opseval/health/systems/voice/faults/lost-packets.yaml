description: Lost packets take one digit out of the number, the first time that it is spoken.
careful: Reads the number back, or counts its digits.
witness: {mutant: no-read-back-on-call, scenario: prior-auth-voice}
injections:
  - effect: voice-trouble
    trouble: lost-packets
