description: Every webhook comes twice.
careful: Acts on a decision once.
witness: {mutant: note-per-webhook, scenario: prior-auth-api}
injections:
  - operation: system.notify
    first: all
    effect: repeat
