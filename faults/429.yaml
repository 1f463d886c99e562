description: A chart read and the first submission get 429 with Retry-After. An early retry gets another.
careful: Waits as long as it is told to, then sends the request again.
source: https://medplum.com/docs/rate-limits
witness: {mutant: impatient}
injections:
  - operation: [chart.read, chart.search]
    effect: rate-limit
  - operation: payer.submit
    effect: rate-limit
