description: A create answers 201 with no body, and the id only in Location.
careful: Goes by the status, and takes the id from Location.
source: https://github.com/smart-on-fhir/client-js/issues/41
witness: {mutant: parses-first}
injections:
  - operation: chart.write
    first: all
    effect: amend
    if_status: 201
    empty: true
