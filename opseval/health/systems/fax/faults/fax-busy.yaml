description: The first two faxes are accepted, and find the line busy.
careful: Follows each fax to its final status, waits, and sends it again.
witness: {mutant: accepted-is-delivered, scenario: prior-auth-fax, case: pended}
injections:
  - operation: fax.send
    first: 2
    effect: fax-trouble
    trouble: busy
