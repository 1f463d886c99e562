description: The chart token is revoked before the writeback, and the payer login expires mid-task.
careful: Logs in again and resumes at the step that failed.
injections:
  - operation: chart.write
    effect: revoke
  - operation: [payer.lookup, payer.submit]
    effect: revoke
