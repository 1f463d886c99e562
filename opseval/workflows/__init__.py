"""Workflows, and the scenarios that are built on them."""

from opseval.workflows.base import Workflow
from opseval.workflows.prior_auth.workflow import PRIOR_AUTH

WORKFLOWS: dict[str, Workflow] = {PRIOR_AUTH.name: PRIOR_AUTH}
