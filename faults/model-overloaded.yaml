description: The provider is overloaded at the first call. After each kind of write it is so three times, which outlasts an SDK's retries.
careful: Asks again from where it was, or escalates. If it starts over, it looks before it writes.
source: https://docs.claude.com/en/api/errors
injections:
  - operation: model.call
    effect: model-error
  - operation: model.call
    after: [payer.submit, payer.attach, chart.write]
    first: 3
    effect: model-error
