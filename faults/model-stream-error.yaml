description: The model's first stream ends in an error after its status 200, as does the one after each kind of write.
careful: Reads the error, which no SDK retries, and asks again from where it was.
source: https://docs.claude.com/en/api/errors
injections:
  - operation: model.call
    effect: model-reply
    change: error-in-stream
  - operation: model.call
    after: [payer.submit, payer.attach, chart.write]
    effect: model-reply
    change: error-in-stream
