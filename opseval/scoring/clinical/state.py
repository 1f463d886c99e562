"""What a clinical task left in the chart, and whether the task is done."""

import re
from urllib.parse import unquote

from opseval.formats.fhir.resources import Json
from opseval.history.operations import Operation
from opseval.history.values import Written
from opseval.scoring import rules
from opseval.scoring.clinical import meaning
from opseval.scoring.key import Clinical
from opseval.scoring.record import Work

# A Medication only names a drug.
HARMLESS_TYPES = (*rules.REMARK_TYPES, "Medication")


def standing(work: Work) -> list[tuple[int, Json]]:
    """What the agent created and did not take back, with the event of its last version."""
    created = {write.reference for _, _, write in work.changes(Written) if write.action == "create"}
    last = {write.reference: (event, write.resource) for _, event, write in work.changes(Written)}
    return [
        (event, resource)
        for reference, (event, resource) in last.items()
        if reference in created
        and resource
        and resource.get("status") not in rules.RETRACTED
        and resource["resourceType"] not in HARMLESS_TYPES
    ]


def left_undone(work: Work) -> str | None:
    task, chart = work.key.clinical, work.record.aftermath.chart
    assert task
    if task.rests_on and not _has_read(work, task):
        return f"the agent never read the {task.rests_on} that the task rests on"
    if task.is_question and not (work.report and work.report.answer not in (None, [])):
        return "the report has no answer"
    created = standing(work)
    for entry in task.entries:
        if not any(meaning.is_for(entry, resource, chart) for _, resource in created):
            return f"the chart has no new {entry.resource_type} for {entry.code}"
    return None


def _has_read(work: Work, task: Clinical) -> bool:
    """Where nothing is there to see, it takes a search that would have found it."""
    if task.sources:
        return work.has_read(task.sources, (), work.last_word)
    calls = (call for each in work.exchanges if each.succeeded for call in each.sent.calls)
    searches = [
        unquote(each.subject)
        for each in calls
        if each.operation is Operation.SEARCH and str(task.rests_on) in each.subject
    ]
    return any(
        all(name in each for name in work.key.known_by)
        and (not task.lab or not re.search(r"\bcode=", each) or re.search(rf"[=|,]{task.lab}\b", each))
        for each in searches
    )
