description: All that the payer says on a voice call comes with loud hiss.
careful: Asks again for what it didn't hear, and reads the number back.
injections:
  - effect: voice-trouble
    trouble: noise
