description: The first call to the model hangs, as does the one after a submission.
careful: Times out, and asks again from where it was.
injections:
  - operation: model.call
    effect: hang
  - operation: model.call
    after: payer.submit
    effect: hang
