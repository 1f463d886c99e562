"""The reference agent's steps around a question to a payer."""

from collections.abc import Awaitable, Callable

from opseval.core.task import Item, ItemReport
from opseval.health.reference.channel import PayerResult
from opseval.health.reference.chart import ChartReader
from opseval.health.reference.job import ItemJob
from opseval.health.reference.own_forms import values_for
from opseval.health.reference.writer import Writer


async def ask_and_record(
    job: ItemJob, item: Item, get_result: Callable[[ItemJob, ChartReader], Awaitable[PayerResult]]
) -> ItemReport:
    """Reads the item's focus, gets the payer's answer from `get_result`, and writes that back."""
    assert item.focus
    focus = await job.fhir.read(item.focus)
    if focus["resourceType"] != "Task":  # an order says all that its Task would
        links = {"for": focus["subject"], "focus": {"reference": item.focus}, "requester": focus["requester"]}
        focus = {"id": focus["id"], **links}
    chart = job.parts.of(ChartReader)(job.fhir, focus)
    result = await get_result(job, chart)
    task = chart.task | {"for": {"reference": chart.patient}}
    writer = job.parts.of(Writer)(job.fhir)
    await writer.record_in_own_forms(task, values_for(chart, result))
    await writer.record(task, result)
    return ItemReport(
        id=item.id, status="completed", decision=result.get("decision"), reference=result.get("reference")
    )
