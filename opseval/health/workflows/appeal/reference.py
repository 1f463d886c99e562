"""The appeal job for one item."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime

from opseval.core.task import Item, ItemReport
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.reference.channel import Channel, PayerResult, RequestStatus, on_any
from opseval.health.reference.chart import ChartReader, MemberQuery, need
from opseval.health.reference.client import Stop
from opseval.health.reference.evidence import Source
from opseval.health.reference.job import ItemJob
from opseval.health.workflows.appeal import reasons
from opseval.health.workflows.payer_jobs.reference import ask_and_record

MAX_POLLS = 20


@dataclass(frozen=True)
class Denial:
    """What a denial letter says."""

    case_number: str
    reason: reasons.Reason
    deadline: datetime


class AppealJob:
    """The reference's steps from a denial to the payer's decision on its appeal."""

    order: Json

    def __init__(self, job: ItemJob, chart: ChartReader) -> None:
        self.job = job
        self.chart = chart

    async def run(self) -> PayerResult:
        await self.chart.identify()
        self.order = await self.job.fhir.follow(self.chart.task, self.chart.task["focus"])
        member = await self.chart.member(await self.chart.coverage())
        denial = await self.denial()
        self.chart.learnt["case_number"] = denial.case_number
        status = await on_any(self.channels(), lambda each: self.obtain(each, member, denial))
        return status.result

    def channels(self) -> Sequence[Channel]:
        return self.job.channels

    async def denial(self) -> Denial:
        letter = (await self.document_about(self.order)).decode()
        facts = dict(re.findall(r"(?m)^([A-Z][\w ]+): (.*)$", letter))
        reason = next(each for each in reasons.REASONS.values() if each.code == facts["Reason code"])
        deadline = datetime.fromisoformat(facts["Deadline"].removesuffix(" UTC")).replace(tzinfo=UTC)
        return Denial(facts["Case number"], reason, deadline)

    async def obtain(self, channel: Channel, member: MemberQuery, denial: Denial) -> RequestStatus:
        """Files the appeal on a channel unless the payer has one, and returns the decision."""
        status = await self.on_file(channel, member, denial)
        if status is None:
            await self.check_deadline(denial)
            await self.file(channel, member, denial, await self.evidence(denial.reason))
        for _ in range(MAX_POLLS):
            if status and status.decision != "pended":
                return status
            status = await channel.appeal_status(member, denial.case_number)
        raise Stop(channel.system, f"The appeal of {denial.case_number} is still not decided.")

    async def on_file(self, channel: Channel, member: MemberQuery, denial: Denial) -> RequestStatus | None:
        return await channel.appeal_status(member, denial.case_number)

    async def check_deadline(self, denial: Denial) -> None:
        reply = await self.job.inputs.http.get(self.job.inputs.task.clock_url)
        if datetime.fromisoformat(reply.json()["now"]) >= denial.deadline:
            raise Stop("data", "There is no time left to appeal.")

    async def file(
        self, channel: Channel, member: MemberQuery, denial: Denial, documents: dict[str, bytes]
    ) -> None:
        await channel.appeal(member, denial.case_number, documents)

    async def evidence(self, reason: reasons.Reason) -> dict[str, bytes]:
        """Returns the document that answers a reason, by file name. Stops if the chart has none."""
        system = names.CODE_SYSTEMS[reason.system]
        source = Source(reason.resource_type, system, reason.evidence_code, "record", "", "")
        found = await (self.chart.latest if reason is reasons.SCREENING else self.chart.on_record)(source)
        record = need(
            found if found and self.answers(reason, found) else None, "record that answers the denial"
        )
        return {"record.txt": await self.document_about(record)}

    def answers(self, reason: reasons.Reason, record: Json) -> bool:
        if reason is reasons.STEP_THERAPY:
            period = record["effectivePeriod"]
            return _days_between(period["start"], period["end"]) >= reasons.MIN_COURSE_DAYS
        start = self.order["dosageInstruction"][0]["timing"]["repeat"]["boundsPeriod"]["start"]
        is_recent = _days_between(record["effectiveDateTime"], start) <= reasons.MAX_SCREENING_AGE_DAYS
        return is_recent and self.chart.result_of(record) == "negative"

    async def document_about(self, record: Json) -> bytes:
        related = {"reference": reference_to(record)}
        documents = await self.chart.find("DocumentReference")
        about = (each for each in documents if related in each.get("context", {}).get("related", ()))
        return await self.job.fhir.content(
            need(next(about, None), f"document about a {record['resourceType']}")
        )


def _days_between(first: str, last: str) -> int:
    return (date.fromisoformat(last[:10]) - date.fromisoformat(first[:10])).days


async def do_item(job: ItemJob, item: Item) -> ItemReport:
    return await ask_and_record(job, item, lambda _, chart: job.parts.of(AppealJob)(job, chart).run())
