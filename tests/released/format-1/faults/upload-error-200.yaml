# yaml-language-server: $schema=../schemas/opseval-fault.json
description: The upload commits, but answers 200 with an error.
careful: Looks whether the payer has the document before it uploads again.
injections:
  - operation: payer.attach
    when: after-commit
    effect: reply
    status: 200
    body: {error: Upload failed}
witness: {mutant: blind-retry, case: pended}  # for `opseval check`: an agent that only this fault fails
