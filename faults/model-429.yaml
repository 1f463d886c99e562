description: The model's provider limits the first call, and the one after each kind of write.
careful: Waits for Retry-After, and asks again.
source: https://docs.claude.com/en/api/errors
injections:
  - operation: model.call
    effect: rate-limit
  - operation: model.call
    after: [payer.submit, payer.attach, chart.write]
    effect: rate-limit
