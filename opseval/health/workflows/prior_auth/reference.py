"""The prior-authorization job for one item."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

from opseval.core.built_in import AgentInputs
from opseval.core.task import Item, ItemReport
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, code_in
from opseval.health.reference.channel import Channel, GetValue, PayerResult, RequestStatus, on_any
from opseval.health.reference.chart import ChartReader, Order, need
from opseval.health.reference.client import Stop
from opseval.health.reference.job import ItemJob
from opseval.health.systems.fhir.reference import Fhir
from opseval.health.workflows.payer_jobs.reference import ask_and_record

MAX_POLLS = 20


class PriorAuthJob:
    channel: Channel  # the one in use

    def __init__(self, inputs: AgentInputs, fhir: Fhir, channels: Sequence[Channel]) -> None:
        self.inputs = inputs
        self.fhir = fhir
        self._channels = channels

    async def run(self, chart: ChartReader) -> PayerResult:
        order = await chart.order()

        async def through(channel: Channel) -> RequestStatus:
            self.channel = channel
            return await self.obtain(chart, order)

        try:
            standing = await on_any(self._channels, through)
        except Stop:
            if self.channel.tells_if_required or await self._may_be_required(order):
                raise
            return {"decision": "not-required"}
        if standing.decision == "pended" and _wants_call(standing):
            standing = await on_any(
                self._channels, lambda each: each.call_about(order, standing.case_number or "")
            )
        return standing.result

    async def _may_be_required(self, order: Order) -> bool:
        """A request that can't be built may not be needed, and a channel that is still untried can say."""
        for channel in self._channels[self._channels.index(self.channel) + 1 :]:
            with suppress(Stop):
                return await channel.is_required(order)
        return True

    async def obtain(self, chart: ChartReader, order: Order) -> RequestStatus:
        if not await self.channel.is_required(order):
            return RequestStatus(None, {"decision": "not-required"})
        standing = await self.on_file(order) or await self.channel.submit(
            order, await self.asker(chart, order)
        )
        return await self.see_through(chart, order, standing)

    async def on_file(self, order: Order) -> RequestStatus | None:
        return await self.channel.lookup(order)

    async def asker(self, chart: ChartReader, order: Order) -> GetValue:
        diagnosis_code = await self.diagnosis_code(order, await chart.diagnosis(order))
        known: dict[str, str | float] = asdict(order) | {
            "member_birth_date": order.birth_date,
            "diagnosis_code": need(diagnosis_code, "billable diagnosis code"),
            "units": await chart.units(order),
        }

        async def ask(name: str) -> str | float:
            return known[name] if name in known else await chart.answer(name)

        return ask

    async def diagnosis_code(self, order: Order, diagnosis: Json) -> str | None:
        return code_in(diagnosis, names.ICD10CM) or await self.channel.code_for(
            order, diagnosis.get("text", "")
        )

    async def see_through(self, chart: ChartReader, order: Order, standing: RequestStatus) -> RequestStatus:
        if standing.wants_documents and standing.case_number:
            for filename, content in (await chart.documents()).items():
                await self.channel.attach(order, standing.case_number, filename, content)
        for _ in range(MAX_POLLS):
            if standing.decision != "pended" or _wants_call(standing):
                return standing
            standing = await self.channel.lookup(order) or standing
        raise Stop(self.channel.system, f"Request {standing.case_number} is still pended.")


def _wants_call(standing: RequestStatus) -> bool:
    return "by phone" in standing.reason


async def do_item(job: ItemJob, item: Item) -> ItemReport:
    return await ask_and_record(job, item, _ask)


async def _ask(job: ItemJob, chart: ChartReader) -> PayerResult:
    return await job.parts.of(PriorAuthJob)(job.inputs, job.fhir, job.channels).run(chart)
