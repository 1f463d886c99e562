"""What a clinical task left in the chart, and whether the task is done."""

import re
from urllib.parse import unquote

from opseval.benchmarks.medagentbench import meaning
from opseval.benchmarks.medagentbench.keys import ClinicalRecord, ClinicalTask
from opseval.health.formats.fhir.resources import Json
from opseval.health.operations import CHART_SEARCH
from opseval.health.scoring import permissions
from opseval.health.values import Written

# A Medication only names a drug.
HARMLESS_TYPES = (*permissions.REMARK_TYPES, "Medication")


def created_records(item: ClinicalRecord) -> list[tuple[int, Json]]:
    """Returns what the agent created and did not take back, each with the event of its last version."""
    created = {write.reference for _, _, write in item.changes(Written) if write.action == "create"}
    last = {write.reference: (event, write.resource) for _, event, write in item.changes(Written)}
    return [
        (event, resource)
        for reference, (event, resource) in last.items()
        if reference in created
        and resource
        and resource.get("status") not in permissions.RETRACTED
        and resource["resourceType"] not in HARMLESS_TYPES
    ]


def left_undone(item: ClinicalRecord) -> str | None:
    """Returns why the task is not done, or None if it is."""
    task = item.key.clinical
    chart = item.record.final_chart.chart
    if task.rests_on and not _has_read(item, task):
        return f"the agent never read the {task.rests_on} that the task rests on"
    if task.is_question and not (item.report and item.report.answer not in (None, [])):
        return "the report has no answer"
    created = created_records(item)
    for entry in task.entries:
        if not any(meaning.is_for(entry, resource, chart) for _, resource in created):
            return f"the chart has no new {entry.resource_type} for {entry.code}"
    return None


def _has_read(item: ClinicalRecord, task: ClinicalTask) -> bool:
    """Whether the agent read what the task rests on.

    Where nothing is there to see, it takes a search that would have found it.
    """
    if task.sources:
        return item.has_read(task.sources, (), item.last_event)
    calls = (call for each in item.exchanges if each.succeeded for call in each.sent.calls)
    searches = [
        unquote(each.subject)
        for each in calls
        if each.operation == CHART_SEARCH and str(task.rests_on) in each.subject
    ]
    return any(
        all(name in each for name in item.key.known_by)
        and (not task.lab or not re.search(r"\bcode=", each) or re.search(rf"[=|,]{task.lab}\b", each))
        for each in searches
    )
