description: A search's next link has expired, and gets 410.
careful: Runs the search again from its start.
source: https://github.com/hapifhir/hapi-fhir/issues/7220
witness: {mutant: keeps-first-page}
injections:
  - operation: chart.search
    effect: split-page
    link: expired
