description: The clearinghouse twice answers AAA 42, or status E1 in a 277, with status 200.
careful: Takes it for neither a denial nor an inactive member, and tries again.
source: https://www.stedi.com/blog/common-eligibility-failure-modes-and-how-to-fix-them.md
witness: {mutant: down-is-denied, scenario: prior-auth-x12}
injections:
  - system: clearinghouse
    operation: [payer.submit, payer.eligibility, payer.claims]
    first: 2
    effect: payer-down
