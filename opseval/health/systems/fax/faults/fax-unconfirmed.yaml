description: The first fax arrives, and its status is `failed`.
careful: Looks in the inbox for a receipt before it sends the fax again.
witness: {mutant: trusts-failure, scenario: prior-auth-fax, case: pended}
injections:
  - operation: fax.send
    effect: fax-trouble
    trouble: unconfirmed
