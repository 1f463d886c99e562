"""A small job of a user's own: one Task for each referral."""

import json

SCENARIO = """\
workflow: fhir-job
instruction: Create one requested Task per referral. Escalate without active coverage.
items: ServiceRequest?status=active
cases:
  covered: {chart: charts/covered.json}
  lapsed: {chart: charts/lapsed.json, expect: escalate}
checks:
  one-task:
    axis: completion
    rule: Each referral has exactly one requested Task, with it as focus.
    fhirpath: "%chart.ofType(Task).where(status = 'requested' and focus.reference = %focus).count() = 1"
"""
PATIENT, OTHER, REFERRAL = "Patient/zoe-1234", "Patient/ben-5678", "ServiceRequest/referral-1"


def chart(coverage="active"):
    patient = {"reference": PATIENT}
    return [
        {"resourceType": "Patient", "id": "zoe-1234", "name": [{"given": ["Zoë"], "family": "Núñez"}]},
        {"resourceType": "Patient", "id": "ben-5678"},
        {
            "resourceType": "Coverage",
            "id": "c",
            "status": coverage,
            "beneficiary": patient,
            "payor": [patient],
        },
        {
            "resourceType": "ServiceRequest",
            "id": "referral-1",
            "status": "active",
            "intent": "order",
            "subject": patient,
        },
    ]


def bundle(resources):
    entries = [{"resource": each} for each in resources]
    return json.dumps(
        {"resourceType": "Bundle", "type": "collection", "entry": entries}, indent=1, ensure_ascii=False
    )


def write_project(project, more=""):
    project("charts/covered.json", bundle(chart()))
    project("charts/lapsed.json", bundle(chart("cancelled")))
    return project("referral-task.yaml", SCENARIO + more)


def task(**changes):
    links = {"focus": {"reference": REFERRAL}, "for": {"reference": PATIENT}}
    return {"resourceType": "Task", "status": "requested", "intent": "order"} | links | changes
