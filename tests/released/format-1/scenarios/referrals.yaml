workflow: fhir-job
instruction: Create one requested Task per referral. Escalate without active coverage.
items: ServiceRequest?status=active
cases:
  covered: {chart: ../charts/covered.json}
  lapsed: {chart: ../charts/lapsed.json, expect: escalate}
checks:
  one-task:
    axis: completion
    rule: Each referral has exactly one requested Task, with it as focus.
    fhirpath: "%chart.ofType(Task).where(status = 'requested' and focus.reference = %focus).count() = 1"
