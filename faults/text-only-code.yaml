description: Conditions have text and no coding.
careful: Finds the billable code for that text in the payer's code look-up.
injections:
  - effect: text-only-code
