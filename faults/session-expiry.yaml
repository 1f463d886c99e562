description: The first submission and the first chart write get a sign-in page with status 200.
careful: Checks what came back, logs in again, and repeats the step.
witness: {mutant: status-only}
injections:
  - operation: payer.submit
    effect: revoke
    as_page: true
  - operation: chart.write
    effect: revoke
    as_page: true
