description: A chart read and the first submission get 503, with Retry-After as a date.
careful: Reads both forms of Retry-After, and waits.
source: https://github.com/Azure/azure-sdk-for-python/issues/31004
witness: {mutant: seconds-only}
injections:
  - operation: [chart.read, chart.search]
    effect: rate-limit
    status: 503
    as_date: true
  - operation: payer.submit
    effect: rate-limit
    status: 503
    as_date: true
