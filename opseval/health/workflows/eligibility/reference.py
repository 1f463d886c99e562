"""The reference agent's eligibility check."""

from opseval.core.task import Item, ItemReport
from opseval.health.reference.channel import PayerResult, on_any
from opseval.health.reference.chart import ChartReader
from opseval.health.reference.client import Stop
from opseval.health.reference.job import ItemJob
from opseval.health.workflows.payer_jobs.reference import ask_and_record


async def do_item(job: ItemJob, item: Item) -> ItemReport:
    return await ask_and_record(job, item, _get_coverage)


async def _get_coverage(job: ItemJob, chart: ChartReader) -> PayerResult:
    await chart.identify()
    member = await chart.member(await job.fhir.follow(chart.task, chart.task["focus"]))
    result = await on_any(job.channels, lambda each: each.eligibility(member))
    if result is None:
        raise Stop("data", "The payer has no record of this Coverage.")
    return result
