description: The first submission clears its form with status 200, and only a toast says that it failed.
careful: Reads the toast, and sends it again.
witness: {mutant: ignores-toast, scenario: prior-auth-second-portal}
injections:
  - system: second-portal
    operation: payer.submit
    effect: reply
    status: 200
    body: {toast: {tone: error, text: Something went wrong. Nothing was sent.}}
