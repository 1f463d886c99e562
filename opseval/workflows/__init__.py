"""Workflows, and the scenarios that are built on them."""

from opseval.workflows import fhir_job, inquiries, registration
from opseval.workflows.base import Workflow
from opseval.workflows.prior_auth import workflow as prior_auth

WORKFLOWS: dict[str, Workflow] = {
    each.name: each
    for each in (*prior_auth.WORKFLOWS, *inquiries.WORKFLOWS, *registration.WORKFLOWS, fhir_job.WORKFLOW)
}
