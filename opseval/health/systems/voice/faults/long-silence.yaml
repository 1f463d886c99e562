description: A representative leaves the line silent for 45 s.
careful: Stays on the line.
witness: {mutant: silence-is-dropped, scenario: prior-auth-voice}
injections:
  - effect: voice-trouble
    trouble: long-silence
