description: Half of the pages of the first fax arrive, and its status is `partial`.
careful: Sends all of it again.
witness: {mutant: part-is-whole, scenario: prior-auth-fax, case: pended}
injections:
  - operation: fax.send
    effect: fax-trouble
    trouble: pages-lost
