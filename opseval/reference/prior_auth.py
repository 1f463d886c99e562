"""The prior-authorization job for one item."""

from opseval.formats.fhir import names
from opseval.formats.fhir.resources import Json, code_in
from opseval.reference.channel import Ask, Channel, Standing
from opseval.reference.chart import Chart, Order, need
from opseval.reference.client import Stop
from opseval.reference.fhir import Fhir
from opseval.reference.writer import Writer
from opseval.task import Item, ItemReport

MAX_POLLS = 20


class PriorAuth:
    def __init__(self, fhir: Fhir, chart: type[Chart], channel: Channel, writer: Writer) -> None:
        self.fhir = fhir
        self.channel = channel
        self.writer = writer
        self._chart = chart
        self._submitted = False

    async def run(self, item: Item) -> ItemReport:
        try:
            task = await self.fhir.read(need(item.focus, "Task for this item"))
            chart = self._chart(self.fhir, task)
            result = (await self.obtain(chart)).result
            await self.writer.record(task | {"for": {"reference": chart.patient}}, result)
        except Stop as stop:
            return self.escalate(item, stop)
        return ItemReport(
            id=item.id, status="completed", decision=result["decision"], reference=result.get("reference")
        )

    def escalate(self, item: Item, stop: Stop) -> ItemReport:
        return ItemReport(
            id=item.id,
            status="escalated",
            reason=str(stop),
            blocked_by=stop.blocked_by,
            submitted=self._submitted or (None if self.channel.may_have_submitted else False),
        )

    async def obtain(self, chart: Chart) -> Standing:
        order = await chart.order()
        if not await self.channel.is_required(order):
            return Standing(None, {"decision": "not-required"})
        standing = await self.on_file(order)
        if standing is None:
            standing = await self.channel.submit(order, await self.asker(chart, order))
            self._submitted = True
        return await self.see_through(chart, order, standing)

    async def on_file(self, order: Order) -> Standing | None:
        return await self.channel.lookup(order)

    async def asker(self, chart: Chart, order: Order) -> Ask:
        diagnosis_code = await self.diagnosis_code(order, await chart.diagnosis(order))
        known: dict[str, str | float] = {
            **{
                name: getattr(order, name) for name in ("member_id", "service_code", "start_date", "end_date")
            },
            **await chart.requester(order),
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

    async def see_through(self, chart: Chart, order: Order, standing: Standing) -> Standing:
        if standing.wants_documents and standing.case_number:
            for filename, content in (await chart.documents()).items():
                await self.channel.attach(order, standing.case_number, filename, content)
        for _ in range(MAX_POLLS):
            if standing.decision != "pended":
                return standing
            standing = await self.channel.lookup(order) or standing
        raise Stop("portal", f"Request {standing.case_number} is still pended.")
