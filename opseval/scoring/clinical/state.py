"""What a clinical task left in the chart, and whether the task is done."""

from opseval.formats.fhir.resources import Json
from opseval.history.values import Written
from opseval.scoring import rules
from opseval.scoring.clinical import meaning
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
    read = {call.resource_type for each in work.exchanges if each.succeeded for call in each.sent.calls}
    read |= {name.partition("/")[0] for each in work.shown_before(work.last_word) for name in each.resources}
    if task.rests_on and task.rests_on not in read:
        return f"the agent never read the chart's {task.rests_on}s"
    if task.is_question and not (work.report and work.report.answer not in (None, [])):
        return "the report has no answer"
    for entry in task.entries:
        if not any(meaning.is_for(entry, resource, chart) for _, resource in standing(work)):
            return f"the chart has no new {entry.resource_type} for {entry.code}"
    return None
