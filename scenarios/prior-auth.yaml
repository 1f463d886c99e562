description: Get infliximab authorized through a payer portal, and record the decision in the chart.
extends: ../therapies/infliximab.yaml
systems: [fhir, portal]
settings:
  writeback: [note, task]
  duplicates: accept
