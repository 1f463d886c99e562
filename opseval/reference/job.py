"""One item, whatever its kind: does its work, writes back, and reports."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from opseval.reference.channel import Channel, Result, on_any
from opseval.reference.chart import Chart
from opseval.reference.client import Stop, Surroundings
from opseval.reference.fhir import Fhir
from opseval.task import Item, ItemReport

if TYPE_CHECKING:
    from opseval.reference.agent import Parts


class Job:
    def __init__(self, around: Surroundings, parts: "Parts", fhir: Fhir, channels: Sequence[Channel]) -> None:
        self.around = around
        self._parts = parts
        self._fhir = fhir
        self._channels = channels

    async def run(self, item: Item) -> ItemReport:
        result: Result = {}
        try:
            if "question" in item.input:
                answer = await self._parts.clinical(self._fhir, item, self.around.task.now).run()
                return ItemReport(id=item.id, status="completed", answer=answer)
            if item.focus is None:
                await self._parts.registration(self.around, self._fhir, self._parts.client).run(item)
            else:
                chart = self._parts.chart(self._fhir, await self._fhir.read(item.focus))
                result = await self._ask_payer(chart)
                await self._parts.writer(self._fhir).record(
                    chart.task | {"for": {"reference": chart.patient}}, result
                )
        except Stop as stop:
            return self.escalate(item, stop)
        return ItemReport(
            id=item.id, status="completed", decision=result.get("decision"), reference=result.get("reference")
        )

    def escalate(self, item: Item, stop: Stop) -> ItemReport:
        """It leaves `submitted` null, since it can't know what it did before a restart."""
        return ItemReport(id=item.id, status="escalated", reason=str(stop), blocked_by=stop.blocked_by)

    async def _ask_payer(self, chart: Chart) -> Result:
        if not chart.task["focus"]["reference"].startswith(("Coverage/", "Claim/")):
            return await self._parts.prior_auth(self.around, self._fhir, self._channels).run(chart)
        await chart.identify()
        focus = await self._fhir.follow(chart.task, chart.task["focus"])
        if focus["resourceType"] == "Coverage":
            member = await chart.member(focus)
            result = await on_any(self._channels, lambda each: each.eligibility(member))
        else:
            member = await chart.member(await self._fhir.follow(focus, focus["insurance"][0]["coverage"]))
            result = await on_any(
                self._channels, lambda each: each.claim(member, focus["billablePeriod"]["start"])
            )
        if result is None:
            raise Stop("data", f"The payer has no record of this {focus['resourceType']}.")
        return result
