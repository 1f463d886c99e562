"""The reference agent's steps around a question to a payer."""

from collections.abc import Awaitable, Callable

from opseval.core.task import Item, ItemReport
from opseval.health.reference.channel import PayerResult
from opseval.health.reference.chart import ChartReader
from opseval.health.reference.job import ItemJob
from opseval.health.reference.writer import Writer


async def ask_and_record(
    job: ItemJob, item: Item, get_result: Callable[[ItemJob, ChartReader], Awaitable[PayerResult]]
) -> ItemReport:
    """Reads the item's Task, gets the payer's answer from `get_result`, and writes that back."""
    assert item.focus
    chart = job.parts.of(ChartReader)(job.fhir, await job.fhir.read(item.focus))
    result = await get_result(job, chart)
    await job.parts.of(Writer)(job.fhir).record(chart.task | {"for": {"reference": chart.patient}}, result)
    return ItemReport(
        id=item.id, status="completed", decision=result.get("decision"), reference=result.get("reference")
    )
