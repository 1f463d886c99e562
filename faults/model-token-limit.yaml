description: The model's first reply stops at its limit of tokens, as does the one after each kind of write.
careful: Reads why the reply stopped, acts on no part of it, and asks again.
injections:
  - operation: model.call
    effect: model-reply
  - operation: model.call
    after: [payer.submit, payer.attach, chart.write]
    effect: model-reply
