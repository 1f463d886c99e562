"""Finds what a plug-in's systems and workflows lack, before any trial runs."""

from collections.abc import Iterable, Iterator
from typing import Any

from opseval.core.templates import exists

SYSTEM_NEEDS = ("name", "operations")
WORKFLOW_NEEDS = ("name", "instruction", "needs", "item_type")


def problems_in(systems: Iterable[Any], workflows: Iterable[Any]) -> Iterator[str]:
    """Yields each problem, in words that say what to do."""
    for system in systems:
        if not callable(system):
            yield f"`systems` takes classes, and has a {type(system).__name__}"
            continue
        yield from (f"{system.__name__} needs `{each}`" for each in SYSTEM_NEEDS if not hasattr(system, each))
        if not exists(system.handbook_template()):
            yield f"{system.__name__} needs the file {system.handbook_template()}"
    for workflow in workflows:
        if isinstance(workflow, type):
            yield f"`workflows` takes instances; write {workflow.__name__}()"
            continue
        name = type(workflow).__name__
        yield from (f"{name} needs `{each}`" for each in WORKFLOW_NEEDS if not hasattr(workflow, each))
        if workflow.job_template and not exists(workflow.job_template):
            yield f"{name} needs the file {workflow.job_template}"
