description: The chart token is revoked before the writeback, and the payer login expires mid-task.
careful: Logs in again and resumes at the step that failed.
source: https://github.com/HL7/smart-app-launch
witness: {mutant: no-refresh}
injections:
  - operation: chart.write
    effect: revoke
  - operation: [payer.lookup, payer.submit]
    effect: revoke
