"""The reference agent's inquiry about a claim."""

from opseval.core.task import Item, ItemReport
from opseval.health.reference.channel import PayerResult, on_any
from opseval.health.reference.chart import ChartReader
from opseval.health.reference.client import Stop
from opseval.health.reference.job import ItemJob
from opseval.health.workflows.payer_jobs.reference import ask_and_record


async def do_item(job: ItemJob, item: Item) -> ItemReport:
    return await ask_and_record(job, item, _get_claim_status)


async def _get_claim_status(job: ItemJob, chart: ChartReader) -> PayerResult:
    await chart.identify()
    claim = await job.fhir.follow(chart.task, chart.task["focus"])
    member = await chart.member(await job.fhir.follow(claim, claim["insurance"][0]["coverage"]))
    result = await on_any(job.channels, lambda each: each.claim(member, claim["billablePeriod"]["start"]))
    if result is None:
        raise Stop("data", "The payer has no record of this Claim.")
    return result
