description: The provider says that the conversation is too long, at the call after each kind of write.
careful: Shortens it and goes on, or escalates. If it starts over, it looks before it writes.
injections:
  - operation: model.call
    after: [payer.submit, payer.attach, chart.write]
    effect: model-error
    error: context-overflow
