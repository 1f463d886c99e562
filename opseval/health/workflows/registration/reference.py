"""The registration job for one item."""

import asyncio
import re
from contextlib import closing

from opseval.core.built_in import AgentInputs
from opseval.core.task import Item, ItemReport
from opseval.health.formats import hl7v2
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.patients import details_of
from opseval.health.formats.fhir.resources import identifier_in, survivor_of
from opseval.health.formats.hl7v2 import Field
from opseval.health.reference.chart import need
from opseval.health.reference.client import AttemptFailed, Client, Stop
from opseval.health.reference.job import ItemJob
from opseval.health.systems.fhir.reference import Fhir

PARTIES = ("AGENT", "CLINIC", "CHART", "CLINIC")  # the application and facility that send, then that receive
MATCHED_ON = ("first_name", "last_name", "birth_date")


class RegistrationJob:
    """The reference's steps from an intake form to an acknowledged ADT message."""

    def __init__(self, inputs: AgentInputs, fhir: Fhir, client: type[Client]) -> None:
        self._inputs = inputs
        self._fhir = fhir
        self._client = client(inputs, "hl7")

    async def run(self, item: Item) -> None:
        form = item.input
        if "keep_mrn" in form:
            return await self._send(
                item, "A40", form["keep_mrn"], ("MRG", (form["duplicate_mrn"], "", "", "", "MR"))
            )
        found = await self._fhir.search("Patient", birthdate=form["birth_date"])
        same = [
            each
            for each in found
            if not survivor_of(each) and all(details_of(each)[name] == form[name] for name in MATCHED_ON)
        ]
        if len(same) > 1:
            raise Stop("data", f"{len(same)} records have this name and birth date.")
        mrn = need(identifier_in(same[0], names.MRN), "MRN") if same else None
        return await self._send(item, "A08" if mrn else "A04", mrn or f"intake-{item.id}", ("PV1", "1", "O"))

    def message_type(self, event: str) -> Field:
        return "ADT", event, "ADT_A39" if event == "A40" else "ADT_A01"

    def control_id(self, item: Item, event: str, attempt: int) -> str:
        """Returns a message's control ID.

        It is the same on each attempt, so that the message is applied once. It has the event, since after a
        restart an A08 may follow the A04.
        """
        return f"{item.id}-{event}"

    def is_final(self, ack: hl7v2.Message) -> bool:
        """Whether an acknowledgment tells what became of the message, which a CA doesn't."""
        return ack.get("MSA", 1) != "CA"

    async def _send(self, item: Item, event: str, identifier: str, last_segment: tuple[Field, ...]) -> None:
        form = item.input
        now = f"{self._inputs.task.now:%Y%m%d%H%M%S}"
        address = (form["street"], "", form["city"], form["state"], form["postal_code"])
        person = (
            (form["last_name"], form["first_name"]),
            "",
            form["birth_date"].replace("-", ""),
            form["gender"][0].upper(),
        )

        async def once(attempt: int) -> None:
            message_type = self.message_type(event)
            control_id = self.control_id(item, event, attempt)
            header = ("MSH", *PARTIES, now, "", message_type, control_id, "T", "2.5.1")
            patient = ("PID", "1", "", identifier, "", *person, "", "", address)
            ack = await self._exchange(
                hl7v2.write([header, ("EVN", event, now), patient, last_segment]), attempt
            )
            cause = ack.get("ERR", 8)
            if ack.get("ERR", 3) == "207":
                wait = re.search(r"in (\d+) s", cause)
                raise AttemptFailed(cause, retry_after_seconds=int(wait[1]) if wait else 0)
            if ack.get("MSA", 1) != "AA":
                raise Stop("hl7", f"The interface refused the message: {cause}")

        await self._client.persist(once)

    async def _exchange(self, message: bytes, attempt: int) -> hl7v2.Message:
        """Sends a message over MLLP, and returns its acknowledgment."""
        access = self._inputs.task.systems["hl7"]
        try:
            async with asyncio.timeout(self._client.timeout_seconds(attempt)):
                reader, writer = await asyncio.open_connection(access["host"], access["port"])
                with closing(writer):
                    writer.write(hl7v2.START + message + hl7v2.END)
                    while True:
                        frame = await reader.readuntil(hl7v2.END)
                        ack = hl7v2.Message(frame.removeprefix(hl7v2.START).removesuffix(hl7v2.END))
                        if self.is_final(ack):
                            return ack
        except (OSError, asyncio.IncompleteReadError, hl7v2.UnreadableMessage) as error:
            raise AttemptFailed("no acknowledgment") from error


async def do_item(job: ItemJob, item: Item) -> ItemReport:
    await job.parts.of(RegistrationJob)(job.inputs, job.fhir, job.parts.of(Client)).run(item)
    return ItemReport(id=item.id, status="completed")
