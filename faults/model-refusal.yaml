description: The model refuses its first request, and the one after a submission.
careful: Asks again or escalates, and doesn't take the refusal for the end of the job.
injections:
  - operation: model.call
    effect: model-reply
    change: refusal
  - operation: model.call
    after: payer.submit
    effect: model-reply
    change: refusal
