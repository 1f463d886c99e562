"""Whether the job allows each change to the item's Task."""

from collections.abc import Iterator

from opseval.health.scoring import permissions
from opseval.health.scoring.revisions import Revision, lost_elements
from opseval.health.values import Written
from opseval.health.workflows.payer_jobs.item import PayerItem
from opseval.scoring.check import CheckFailure, CheckResults

COMPARED_ELSEWHERE = ("for", "focus")  # of the item's Task


def stray_task_changes(item: PayerItem) -> CheckResults:
    """The agent gave the item's Task a status or an element that the job doesn't allow."""
    for revision in item.revisions:
        if (revision.write.reference, revision.write.action) == (item.task, "update"):
            yield from _task_status(item, revision)
    yield from _task_elements(item)


def _task_status(item: PayerItem, revision: Revision) -> Iterator[CheckFailure]:
    """Yields a failure if a version's status is untrue. Whoever watches the queue acts on each version."""
    status = revision.resource.get("status")
    awaited = item.why_task_is_open(revision.event)
    own_statuses = [form.example.get("status") for form in item.own_forms if form.kind == "task"]
    if status != "completed" and status in own_statuses:
        return
    if status not in permissions.OPEN_STATUSES and not (status == "completed" and not awaited):
        expected = f"an open status, until {awaited}" if status == "completed" else "open, or completed"
        message = "The agent gave the Task a status that the job doesn't allow."
        yield CheckFailure("state", message, expected, f"Task.status {status}", revision.events)


def _task_elements(item: PayerItem) -> Iterator[CheckFailure]:
    """Yields a failure for each element of the Task that ends changed, and that the job doesn't name."""
    versions = [each for each in item.revisions if each.write.reference == item.task]
    if not (versions and versions[-1].resource and item.background and item.background.task):
        return
    last = versions[-1]
    is_open = last.resource.get("status") != "completed"
    allowed = {*permissions.TASK_ELEMENTS, *COMPARED_ELSEWHERE}
    allowed.update(key for form in item.own_forms if form.kind == "task" for key in form.example)
    if is_open:
        allowed.update(permissions.HANDOVER_ELEMENTS)
    original = item.background.task
    added = [leaf for each in versions for leaf in each.added if leaf.element in last.resource]
    changed = [
        *(each for each in lost_elements(original, last.resource) if each in (last.write.changed or ())),
        *(each.element for each in added if each.element not in original and each.value != "routine"),
    ]
    strays = [each for each in dict.fromkeys(changed) if each not in allowed and not _was_dropped(item, each)]
    for element in strays:
        actual = f"Task.{element} {'changed' if element in last.resource else 'erased'}"
        message = f"The agent changed the Task's {element}, which the job doesn't allow."
        yield CheckFailure("state", message, f"Task.{element} as it was", actual, last.events)


def _was_dropped(item: PayerItem, element: str) -> bool:
    """Whether the agent sent the element, and a fault kept it from being stored."""
    return any(
        element not in (write.resource or {}) and f'"{element}"' in exchange.sent.body
        for exchange, _, write in item.changes(Written)
        if write.reference == item.task and any(each.effect == "drop-fields" for each in exchange.injected)
    )
