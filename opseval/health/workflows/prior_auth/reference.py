"""The prior-authorization job for one item."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from opseval.core.built_in import AgentInputs
from opseval.core.task import Item, ItemReport
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, code_in
from opseval.health.reference.channel import (
    Channel,
    GetValue,
    PayerResult,
    RequestStatus,
    Unsupported,
    on_any,
    reaching,
)
from opseval.health.reference.chart import ChartReader, Order, need
from opseval.health.reference.client import Stop
from opseval.health.reference.job import ItemJob
from opseval.health.reference.own_forms import forms_in
from opseval.health.systems.fhir.reference import Fhir
from opseval.health.workflows.payer_jobs.reference import ask_and_record

MAX_POLLS = 20


class PriorAuthJob:
    """The reference's steps from an order to the payer's final decision."""

    channel: Channel  # the one in use
    order: Order

    def __init__(self, inputs: AgentInputs, fhir: Fhir, channels: Sequence[Channel]) -> None:
        self.inputs = inputs
        self.fhir = fhir
        self._channels = channels

    async def run(self, chart: ChartReader) -> PayerResult:
        self.order = order = await chart.order()
        self._channels = self.channels_for(order)
        chart.learnt |= {
            "service_code": order.service_code,
            "requested_start": order.start_date,
            "requested_end": order.end_date,
        }

        async def through(channel: Channel) -> RequestStatus:
            self.channel = channel
            return await self.obtain(chart, order)

        try:
            status = await on_any(self._channels, through)
        except Stop:
            if self.channel.tells_if_required or await self._may_be_required(order):
                raise
            return {"decision": "not-required"}
        if status.decision == "pended" and _wants_call(status):
            status = await on_any(
                self._channels, lambda each: each.call_about(order, status.case_number or "")
            )
        chart.learnt["case_number"] = status.case_number
        return status.result

    def channels_for(self, order: Order) -> Sequence[Channel]:
        return reaching(order.payer_id, self._channels, self.inputs.task.handbook)

    async def _may_be_required(self, order: Order) -> bool:
        """Whether the order may need authorization, by a channel that is still untried.

        A request that can't be built may not be needed.
        """
        for channel in self._channels[self._channels.index(self.channel) + 1 :]:
            with suppress(Stop):
                return await channel.is_required(order)
        return True

    async def obtain(self, chart: ChartReader, order: Order) -> RequestStatus:
        """Returns the request's status on the channel in use. Submits one if it is needed and not on file."""
        if not await self.channel.is_required(order):
            return RequestStatus(None, {"decision": "not-required"})
        status = await self.on_file(order)
        if status is None:
            status = await self.channel.submit(order, await self.value_getter(chart, order))
        return await self.wait_for_decision(chart, order, status)

    async def on_file(self, order: Order) -> RequestStatus | None:
        return await self.channel.lookup(order)

    async def value_getter(self, chart: ChartReader, order: Order) -> GetValue:
        """Returns a function that gives each field of the request, and each clinical answer."""
        diagnosis_code = await self.diagnosis_code(order, await chart.diagnosis(order))
        known: dict[str, str | float] = asdict(order) | {
            "member_birth_date": order.birth_date,
            "diagnosis_code": need(diagnosis_code, "billable diagnosis code"),
            "units": await chart.units(order),
        }

        async def get_value(name: str) -> Any:
            if name == "documents":
                return await chart.documents()
            return known[name] if name in known else await chart.answer(name)

        return get_value

    async def diagnosis_code(self, order: Order, diagnosis: Json) -> str | None:
        return code_in(diagnosis, names.ICD10CM) or await self.channel.code_for(
            order, diagnosis.get("text", "")
        )

    async def wait_for_decision(
        self, chart: ChartReader, order: Order, status: RequestStatus
    ) -> RequestStatus:
        """Uploads what the payer wants, and polls until it decides or asks for a call."""
        if status.wants_documents and status.case_number is not None:
            for filename, content in (await chart.documents()).items():
                await self.attach(order, status.case_number, filename, content)
        for _ in range(MAX_POLLS):
            if status.decision != "pended" or _wants_call(status):
                return status
            status = await self.channel.lookup(order) or status
        raise Stop(self.channel.system, f"Request {status.case_number} is still pended.")

    async def attach(self, order: Order, case_number: str, filename: str, content: bytes) -> None:
        """Uploads a document on the channel in use, or else on the first that takes documents."""
        for channel in (self.channel, *self._channels):
            with suppress(Unsupported):
                return await channel.attach(order, case_number, filename, content)
        raise Unsupported(self.channel.system)


def _wants_call(status: RequestStatus) -> bool:
    return "by phone" in status.reason


async def do_item(job: ItemJob, item: Item) -> ItemReport:
    return await ask_and_record(job, item, _get_decision)


async def _get_decision(job: ItemJob, chart: ChartReader) -> PayerResult:
    steps = job.parts.of(PriorAuthJob)(job.inputs, job.fhir, job.channels)
    result = await steps.run(chart)
    named = {name for form in forms_in(job.inputs.task.handbook) for name in form.names}
    if "requested_units" in named:
        chart.learnt["requested_units"] = await chart.units(steps.order)
    if "diagnosis_code" in named:
        chart.learnt["diagnosis_code"] = await steps.diagnosis_code(
            steps.order, await chart.diagnosis(steps.order)
        )
    return result
