description: The pharmacy takes an order, and then answers that it is busy.
witness: {mutant: blind-retry, scenario: refill, case: default}
injections:
  - {operation: pharmacy.refill, when: after-commit, effect: busy}
