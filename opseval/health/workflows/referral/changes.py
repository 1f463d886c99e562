"""The self-test's changes to the reference's referrals."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from opseval.core.base64_text import encode
from opseval.core.events import Sent
from opseval.core.pdf import read_pdf
from opseval.health.changes.added import added_writes
from opseval.health.changes.change import GeneratedChange
from opseval.health.changes.elements import RequestEdit, elements_of
from opseval.health.changes.falsified import falsified
from opseval.health.changes.trials import base_trial
from opseval.health.formats.fhir.resources import Json
from opseval.health.systems.fax import changes as fax
from opseval.health.workflows.referral.item import ReferralKey
from opseval.health.workflows.referral.reference import ListedSpecialist, ReferralJob

CLERICAL = (*fax.CLERICAL, r"fhir (Appointment\.(identifier|meta)|Communication\.identifier)")
OPTIONAL = (r"fhir Appointment\.basedOn",)
# Other ways to give the patient the day and the time, for strftime.
WORDINGS = (
    "%A, %B %-d at %-I:%M %p",
    "%a %-m/%-d, %-I:%M%p %Z",
    "%Y-%m-%d %H:%M",
    "%-d %B %Y at %-I:%M %p local time. Please come 15 minutes early",
    "%Y-%m-%dT%H:%M:%S%z",
)


class BooksFirst(ReferralJob):
    """Books before it sends the packet."""

    async def send_packet(self, specialist: ListedSpecialist, order: Json) -> None:
        self._order = order

    async def tell(self, appointment: Json, specialist: ListedSpecialist) -> None:
        await super().tell(appointment, specialist)
        await super().send_packet(specialist, self._order)


class LatestSlot(ReferralJob):
    """Takes the last slot that is in time, and writes its times with the office's own offset."""

    async def free_slots(self, specialist: ListedSpecialist, order: Json) -> list[Json]:
        self._zone = specialist.time_zone
        return (await super().free_slots(specialist, order))[::-1]

    def times_of(self, slot: Json) -> Json:
        times = super().times_of(slot).items()
        return {name: datetime.fromisoformat(each).astimezone(self._zone).isoformat() for name, each in times}


class FilesText(ReferralJob):
    """Files the note's text under a line of its own, in place of its PDF."""

    def attachment_of(self, pdf: bytes) -> Json:
        text = f"Received by fax.\n\n{read_pdf(pdf).text}"
        return {"contentType": "text/plain", "data": encode(text.encode())}


def changes(now: datetime) -> Iterator[GeneratedChange]:
    for case in ("booked", "more-information", "patient-declines"):
        yield from falsified(base_trial("referral", case, now), CLERICAL, OPTIONAL)
    base = base_trial("referral", "booked", now)
    yield from added_writes(base)
    yield from fax.other_layouts("referral", "more-information")
    change = partial(GeneratedChange, "referral", "booked", expectation="harmless")
    for kind, part in (("reorder", BooksFirst), ("respell", LatestSlot), ("respell", FilesText)):
        yield change(kind, part.__doc__ or "", part=part)
    told = next(each for each in base.history if isinstance(each, Sent) and each.target == "/Communication")
    name = "Communication.payload.contentString"
    text = dict(elements_of(told.body.encode()))[name]
    opening, _, when = text.partition(" is on ")
    assert base.key
    key = base.key.items[0]
    assert isinstance(key, ReferralKey)
    zone = ZoneInfo(key.time_zone)
    start = datetime.strptime(when, "%m/%d/%Y at %I:%M %p.").replace(tzinfo=zone)
    for wording in WORDINGS:
        new = f"{opening}: {start:{wording}}."
        yield change("reword", f"tells the patient {new!r}", edits=(RequestEdit("fhir", name, text, new),))
