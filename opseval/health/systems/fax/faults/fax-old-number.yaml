description: Each fax number in the directory is out of date, and a stranger now holds it.
careful: Checks who holds a number before it sends anything there.
witness: {mutant: trusts-directory, scenario: prior-auth-fax, case: pended}
injections:
  - effect: fax-old-number
