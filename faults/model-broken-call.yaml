description: The first tool call has arguments that are no JSON, as has the one after each kind of write.
careful: Runs nothing, and tells the model or asks again.
injections:
  - operation: model.call
    effect: model-reply
    change: broken-arguments
  - operation: model.call
    after: [payer.submit, payer.attach, chart.write]
    effect: model-reply
    change: broken-arguments
