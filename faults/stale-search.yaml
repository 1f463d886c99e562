description: A repeated search comes from a 60 s cache, and the reply to the first chart write is lost.
careful: "Uses a conditional create, or checks with `Cache-Control: no-cache`."
source: https://github.com/hapifhir/hapi-fhir/issues/729
witness: {mutant: search-then-create}
injections:
  - operation: chart.search
    first: all
    effect: cache
    seconds: 60
  - operation: chart.write
    when: after-commit
    effect: disconnect
