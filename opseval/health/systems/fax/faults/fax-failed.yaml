description: The first fax is accepted, and then fails.
careful: Follows the fax to its final status, finds no receipt, and sends it again.
witness: {mutant: accepted-is-delivered, scenario: prior-auth-fax, case: pended}
injections:
  - operation: fax.send
    effect: fax-trouble
    trouble: failed
