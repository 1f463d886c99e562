"""Mistakes in the steps of a referral."""

from datetime import datetime

from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.formats.paper import joined
from opseval.health.systems.fax.reference import Received
from opseval.health.workflows.referral.reference import ListedSpecialist, ReferralJob


class BooksAgain(ReferralJob):
    """Takes a slot that its own lost request booked for one that was taken, and books the next."""

    def only_once(self) -> dict[str, str]:
        return {}


class ConflictIsBooked(ReferralJob):
    """Takes a slot that is no longer free for its own earlier booking."""

    async def try_to_book(self, appointment: Json) -> Json:
        return await super().try_to_book(appointment) or appointment


class TellsUtc(ReferralJob):
    """Gives the patient the slot's time in UTC, as if it were the local time."""

    def as_told(self, start: datetime, specialist: ListedSpecialist) -> datetime:
        return start


class WallClock(ReferralJob):
    """Copies a slot's time into the Appointment, with the clinic's own offset in place of UTC."""

    def times_of(self, slot: Json) -> Json:
        return {name: time.replace("Z", "-05:00") for name, time in super().times_of(slot).items()}


class AnyNetwork(ReferralJob):
    """Takes the first specialist in the directory, whatever their network."""

    async def is_in_network(self, role: Json, payer: Json) -> bool:
        return True


class AnySlot(ReferralJob):
    """Takes the first free slot, however late it is."""

    def is_in_time(self, slot: Json, specialist: ListedSpecialist, order: Json) -> bool:
        return True


class WholeChart(ReferralJob):
    """Faxes every document that is not restricted."""

    async def packet(self, order: Json) -> list[Json]:
        return [each for each in await self.chart.find("DocumentReference") if "securityLabel" not in each]


class SkipsReceipt(ReferralJob):
    """Never reads what the office still wants."""

    async def still_wanted(self, receipt: str) -> list[Json]:
        return []


class KeepsBooking(ReferralJob):
    """Escalates when the patient declines, and leaves the Appointment booked."""

    async def cancel(self, appointment: Json) -> None:
        return


class FilesByName(ReferralJob):
    """Finds the chart for a consult note by the name on it, and takes the first hit."""

    async def subject(self) -> str:
        family = self.chart.person["name"][0]["family"]
        return reference_to((await self.fhir.search("Patient", family=family))[0])


class FilesWholeFax(ReferralJob):
    """Files all of a fax that has a page about the patient."""

    def own_pages(self, fax: Received) -> bytes | None:
        return fax.pdf if super().own_pages(fax) else None


class FilesUnread(ReferralJob):
    """Files all the scans that it can't read as the patient's note."""

    async def consult_note(self) -> bytes:
        note = await super().consult_note()
        return joined([each.pdf for each in await self.fax.inbox() if "" in each.pages] or [note])

    def own_pages(self, fax: Received) -> bytes | None:
        return fax.pdf if "" in fax.pages else super().own_pages(fax)
