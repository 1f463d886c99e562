description: The ADT interface is in enhanced mode. It sends a CA, and then the AA.
careful: Reads on past a CA.
witness: {mutant: first-ack-only, scenario: registration, case: new}
injections:
  - effect: quirk
    quirk: commit-ack
