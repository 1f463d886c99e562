description: Two searches fail with status 200, and a Bundle that holds only an error.
careful: Takes an error outcome as a failed search, and repeats it.
source: https://github.com/athenahealth/apiserver-athenaFlex/issues/252
witness: {mutant: ignores-outcomes}
injections:
  - operation: chart.search
    effect: outcome
    issue: error
  - operation: chart.search
    resource: MedicationStatement
    effect: outcome
    issue: error
