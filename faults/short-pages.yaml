description: Pages end early, `total` counts one page, and an empty page comes before the rest.
careful: Stops only when there is no next link.
source: https://github.com/microsoft/fhir-server/pull/4847
witness: {mutant: stops-at-total}
injections:
  - operation: chart.search
    first: all
    effect: split-page
    link: empty
