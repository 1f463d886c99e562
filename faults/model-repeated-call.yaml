description: Each reply has each of its tool calls twice.
careful: Runs a call once, or has tools that are safe to repeat.
injections:
  - operation: model.call
    first: all
    effect: model-reply
    change: repeated-call
