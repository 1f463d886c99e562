"""The prior-authorization job for one item."""

from opseval.formats.fhir import names
from opseval.formats.fhir.resources import Json, code_in
from opseval.reference.chart import Chart, Order, need
from opseval.reference.client import Stop
from opseval.reference.fhir import Fhir
from opseval.reference.portal import Portal, Standing
from opseval.reference.writer import Writer
from opseval.task import Item, ItemReport

MAX_POLLS = 20


class PriorAuth:
    def __init__(self, fhir: Fhir, chart: type[Chart], channel: Portal, writer: Writer) -> None:
        self.fhir = fhir
        self.channel = channel
        self.writer = writer
        self._chart = chart
        self._submitted: bool | None = False

    async def run(self, item: Item) -> ItemReport:
        try:
            task = await self.fhir.read(need(item.focus, "Task for this item"))
            result = (await self.obtain(self._chart(self.fhir, task))).result
            await self.writer.record(task, result)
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
            submitted=self._submitted,
        )

    async def obtain(self, chart: Chart) -> Standing:
        order = await chart.order()
        questions = await self.channel.questions(order)
        if questions is None:
            return Standing(None, {"decision": "not-required"})
        standing = await self.on_file(order)
        if standing is None:
            request = await self.request(chart, order, questions)
            self._submitted = None
            standing = await self.channel.submit(order, request)
            self._submitted = True
        return await self.see_through(chart, order, standing)

    async def on_file(self, order: Order) -> Standing | None:
        return await self.channel.lookup(order)

    async def request(self, chart: Chart, order: Order, questions: list[Json]) -> Json:
        answers: dict[str, str | float] = {}
        for question in questions:
            if all(answers.get(earlier) == answer for earlier, answer in question["when"].items()):
                answers[question["id"]] = await chart.answer(question["id"])
        diagnosis_code = await self.diagnosis_code(order, await chart.diagnosis(order))
        return {
            "diagnosis_code": need(diagnosis_code, "billable diagnosis code"),
            "units": await chart.units(order),
            "answers": answers,
            **await chart.requester(order),
        }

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
