description: The second representative cuts in, and misses what the agent was saying.
careful: Stops, listens, and gives each detail again.
witness: {mutant: talks-on, scenario: prior-auth-voice}
injections:
  - effect: voice-trouble
    trouble: interruption
