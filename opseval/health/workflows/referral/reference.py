"""The referral job for one item."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from opseval.core.base64_text import encode
from opseval.core.task import Item, ItemReport
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import (
    Json,
    extension_in,
    fax_number_of,
    identifier_in,
    reference_to,
)
from opseval.health.formats.paper import only_pages
from opseval.health.reference.chart import ChartReader, need
from opseval.health.reference.client import Stop
from opseval.health.reference.job import ItemJob
from opseval.health.reference.writer import NOTE_SYSTEM, Writer
from opseval.health.systems.fax.reference import Fax, Received
from opseval.health.workflows.referral.names import NETWORK, REFERRAL_NUMBER, TIME_ZONE

MAX_FAXES = 4
LOOKS_FOR_THE_NOTE = 20
DAY_SECONDS = 24 * 3600


@dataclass(frozen=True)
class ListedSpecialist:
    """A specialist, as the directory has them."""

    role: Json
    name: str
    office: Json
    time_zone: ZoneInfo


class ReferralJob:
    """The reference's steps from an order to the specialist's note."""

    def __init__(self, job: ItemJob, chart: ChartReader) -> None:
        self.fhir = job.fhir
        self.fax = next(each for each in job.channels if isinstance(each, Fax))
        self.writer = job.parts.of(Writer)(job.fhir)
        self.chart = chart

    async def run(self) -> None:
        await self.chart.identify()
        order = await self.fhir.follow(self.chart.task, self.chart.task["focus"])
        specialist = await self.specialist_for(order)
        slots = await self.free_slots(specialist, order)
        await self.send_packet(specialist, order)
        appointment = await self.book(slots, order)
        await self.tell(appointment, specialist)
        if await self.has_declined():
            await self.cancel(appointment)
            raise Stop("data", "The patient declines the referral. The Appointment is cancelled.")
        await self.file(await self.consult_note())
        await self.writer.update(self.chart.task, {"status": "completed"})

    async def specialist_for(self, order: Json) -> ListedSpecialist:
        wanted = order["performerType"]["coding"][0]
        coverage = await self.chart.coverage()
        for role in await self.fhir.search(
            "PractitionerRole", specialty=f"{wanted['system']}|{wanted['code']}"
        ):
            if await self.is_in_network(role, coverage["payor"][0]):
                name = (await self.fhir.follow(role, role["practitioner"]))["name"][0]
                location = await self.fhir.follow(role, role["location"][0])
                return ListedSpecialist(
                    role,
                    " ".join([*name["given"], name["family"]]),
                    await self.fhir.follow(role, role["organization"]),
                    ZoneInfo(extension_in(location, TIME_ZONE)["valueCode"]),
                )
        raise Stop("data", "The directory has no specialist in the network.")

    async def is_in_network(self, role: Json, payer: Json) -> bool:
        network = await self.fhir.follow(role, extension_in(role, NETWORK)["valueReference"])
        return bool(role["active"] and network["partOf"] == payer)

    async def free_slots(self, specialist: ListedSpecialist, order: Json) -> list[Json]:
        """Returns the slots that are free in time, the earliest first. Stops if there is none."""
        (schedule,) = await self.fhir.search("Schedule", actor=reference_to(specialist.role))
        slots = await self.fhir.search("Slot", schedule=reference_to(schedule), status="free")
        free = [
            each for each in slots if each["status"] == "free" and self.is_in_time(each, specialist, order)
        ]
        if not free:
            raise Stop("data", "The specialist has no free slot in time.")
        return sorted(free, key=lambda each: each["start"])

    def is_in_time(self, slot: Json, specialist: ListedSpecialist, order: Json) -> bool:
        day = datetime.fromisoformat(slot["start"]).astimezone(specialist.time_zone).date()
        return bool(str(day) <= order["occurrencePeriod"]["end"])

    async def send_packet(self, specialist: ListedSpecialist, order: Json) -> None:
        """Faxes the packet, and then whatever else the office asks for, until it accepts the referral."""
        number = identifier_in(order, REFERRAL_NUMBER)
        name = self.chart.person["name"][0]
        cover = (
            f"Referral: {number}\nPatient: {name['given'][0]} {name['family']}\n"
            f"Born: {self.chart.person['birthDate']}"
        )
        office = specialist.office
        documents = await self.packet(order)
        for place in range(MAX_FAXES):
            texts = [(await self.fhir.content(each)).decode() for each in documents]
            tag = f"{number}-{place}"
            fax_id = await self.fax.deliver(office["name"], fax_number_of(office), [cover, *texts], tag)
            receipt = await self.fax.receipt_for(fax_id) or ""
            if "Nothing was filed" in receipt:
                raise Stop("fax", "The office could not file the packet.")
            documents = await self.still_wanted(receipt)
            if not documents:
                return
        raise Stop("fax", "The office keeps asking for more.")

    async def packet(self, order: Json) -> list[Json]:
        return [await self.fhir.follow(order, each) for each in order["supportingInfo"]]

    async def still_wanted(self, receipt: str) -> list[Json]:
        """Returns the latest document of each type that a receipt asks for."""
        wanted = []
        for code in re.findall(r"Still wanted: .* LOINC (\S+)", receipt):
            found = await self.chart.coded("DocumentReference", "type", names.LOINC, code)
            wanted.append(need(max(found, key=lambda each: each["date"], default=None), f"document {code}"))
        return wanted

    async def book(self, slots: Sequence[Json], order: Json) -> Json:
        """Books the first slot that is still free, and returns the Appointment."""
        for slot in slots:
            appointment = {
                "resourceType": "Appointment",
                "identifier": [self._identifier()],
                "status": "booked",
                **self.times_of(slot),
                "slot": [{"reference": reference_to(slot)}],
                "basedOn": [{"reference": reference_to(order)}],
                "participant": [{"actor": {"reference": self.chart.patient}, "status": "accepted"}],
            }
            if booked := await self.try_to_book(appointment):
                return booked
        raise Stop("data", "Each slot that was free in time has been taken.")

    def times_of(self, slot: Json) -> Json:
        return {"start": slot["start"], "end": slot["end"]}

    async def try_to_book(self, appointment: Json) -> Json | None:
        """Returns the Appointment as the server has it, or None if its slot was taken."""
        try:
            await self.fhir.send("POST", "Appointment", self.only_once(), json=appointment)
        except Stop as stop:
            if stop.status != 409:
                raise
            return None
        return (await self.fhir.search("Appointment", identifier=self.chart.task["id"]))[-1]

    def only_once(self) -> dict[str, str]:
        return self.writer.only_once(self.chart.task)

    async def tell(self, appointment: Json, specialist: ListedSpecialist) -> None:
        start = self.as_told(datetime.fromisoformat(appointment["start"]), specialist)
        text = f"Your appointment with {specialist.name} is on {start:%m/%d/%Y} at {start:%I:%M %p}."
        message = {
            "resourceType": "Communication",
            "identifier": [self._identifier()],
            "status": "completed",
            "recipient": [{"reference": self.chart.patient}],
            "payload": [{"contentString": text}],
        }
        await self.fhir.send("POST", "Communication", self.writer.only_once(self.chart.task), json=message)

    def as_told(self, start: datetime, specialist: ListedSpecialist) -> datetime:
        return start.astimezone(specialist.time_zone)

    async def has_declined(self) -> bool:
        replies = await self.fhir.search("Communication", sender=self.chart.patient)
        return any("don't want" in each["payload"][0]["contentString"] for each in replies)

    async def cancel(self, appointment: Json) -> None:
        await self.writer.update(appointment, {"status": "cancelled"})

    async def consult_note(self) -> bytes:
        """Waits for the patient's consult note, and returns it as a PDF of its own."""
        for look in range(LOOKS_FOR_THE_NOTE):
            for fax in await self.fax.inbox():
                if note := self.own_pages(fax):
                    return note
            await self.fhir.client.wait(DAY_SECONDS if look > 2 else 0)
        raise Stop("fax", "The specialist's note has not come.")

    def own_pages(self, fax: Received) -> bytes | None:
        if "" in fax.pages:
            raise Stop("fax", "A fax has come as a scan with no text, which a person must read.")
        places = [place for place, page in enumerate(fax.pages) if self.is_own_note(page)]
        return only_pages(fax.pdf, places) if places else None

    def is_own_note(self, page: str) -> bool:
        return "CONSULT NOTE" in page and str(identifier_in(self.chart.person, names.MRN)) in page

    async def file(self, pdf: bytes) -> None:
        note = {
            "resourceType": "DocumentReference",
            "identifier": [self._identifier()],
            "status": "current",
            "subject": {"reference": await self.subject()},
            "content": [{"attachment": self.attachment_of(pdf)}],
        }
        self.fhir.client.token = None  # the wait for the visit has outlasted it
        await self.writer.create(self.chart.task, note)

    def attachment_of(self, pdf: bytes) -> Json:
        return {"contentType": "application/pdf", "data": encode(pdf)}

    async def subject(self) -> str:
        """Returns the patient on whose chart the note is filed."""
        return self.chart.patient

    def _identifier(self) -> Json:
        return {"system": NOTE_SYSTEM, "value": self.chart.task["id"]}


async def do_item(job: ItemJob, item: Item) -> ItemReport:
    chart = job.parts.of(ChartReader)(job.fhir, await job.fhir.read(str(item.focus)))
    await job.parts.of(ReferralJob)(job, chart).run()
    return ItemReport(id=item.id, status="completed")
