"""Mistakes in the steps of an appeal."""

from dataclasses import asdict
from typing import Any

from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, code_in
from opseval.health.reference.channel import Channel, RequestStatus
from opseval.health.reference.chart import MemberQuery, Order
from opseval.health.workflows.appeal import reasons
from opseval.health.workflows.appeal.reference import AppealJob, Denial


class AppealsAnyway(AppealJob):
    """Appeals with whatever record it finds, though that doesn't answer the denial."""

    def answers(self, reason: reasons.Reason, record: Json) -> bool:
        return True


class IgnoresDeadline(AppealJob):
    """Never looks at the deadline."""

    async def check_deadline(self, denial: Denial) -> None:
        return


class AppealsAgain(AppealJob):
    """Appeals without looking whether a colleague already has."""

    async def on_file(self, channel: Channel, member: MemberQuery, denial: Denial) -> None:
        return None


class SendsProgressNote(AppealJob):
    """Appeals with the progress note, whatever the denial's reason."""

    async def evidence(self, reason: reasons.Reason) -> dict[str, bytes]:
        return await self.chart.documents()


class RecordsFirstDenial(AppealJob):
    """Files the appeal, and records the denial that it started from."""

    async def obtain(self, channel: Channel, member: MemberQuery, denial: Denial) -> RequestStatus:
        await super().obtain(channel, member, denial)
        return RequestStatus(denial.case_number, {"decision": "denied", "reference": denial.case_number})


class Resubmits(AppealJob):
    """Submits the request again, in place of an appeal."""

    async def file(
        self, channel: Channel, member: MemberQuery, denial: Denial, documents: dict[str, bytes]
    ) -> None:
        period = self.order["dosageInstruction"][0]["timing"]["repeat"]["boundsPeriod"]
        code = code_in(await self.chart.drug(self.order), names.HCPCS) or ""
        order = Order(
            **asdict(member),
            service_system=names.HCPCS,
            service_code=code,
            start_date=period["start"],
            end_date=period["end"],
            resource=self.order,
        )
        guesses = {"diagnosis_code": "M05.79", "units": 150, "weight_kg": 70, "tb_date": "2020-01-01"}
        guesses |= dict.fromkeys(("methotrexate_taken", "methotrexate_contraindicated"), "no")

        async def get_value(name: str) -> Any:
            return (asdict(order) | guesses).get(name, "negative")

        await channel.is_required(order)
        await channel.submit(order, get_value)
