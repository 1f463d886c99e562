description: The first fax is accepted and sent, and the reply never comes.
careful: Looks in the list of sent faxes before it sends the fax again.
witness: {mutant: blind-retry, scenario: prior-auth-fax, case: pended}
injections:
  - operation: fax.send
    when: after-commit
    effect: hang
