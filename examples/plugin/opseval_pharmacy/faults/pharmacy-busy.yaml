description: The pharmacy takes an order, and then answers that it is busy.
injections:
  - {operation: pharmacy.refill, when: after-commit, effect: busy}
