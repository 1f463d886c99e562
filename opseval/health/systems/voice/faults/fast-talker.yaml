description: The second representative speaks very quickly, until she has given the decision once.
careful: Asks to hear it again, and reads the number back.
injections:
  - effect: voice-trouble
    trouble: fast-talker
