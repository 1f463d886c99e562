"""A referral's world, in which the chart's server keeps the slots, and the patient answers messages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from opseval.health.formats.fhir.outcome import refusal
from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.values import Written
from opseval.health.workflows.chart_builder import link
from opseval.health.workflows.referral.bookings import actors_of, message_to, slot_of
from opseval.health.workflows.referral.messages import Message
from opseval.health.workflows.referral.names import HOLDING, RELEASED
from opseval.health.world.world import HealthWorld

DECLINING_REPLY = "patient's refusal"  # which names its id
DECLINES = (
    "I have thought it over, and I don't want to see a specialist. Please cancel anything that you booked."
)
AGREES = "Thank you. That suits me."


@dataclass(kw_only=True)
class ReferralWorld(HealthWorld):
    """A chart with a directory and slots, and a patient who reads what is sent to them."""

    has_chart_rules = True

    patient: str = ""
    patient_declines: bool = False
    time_zone: str = "UTC"  # the office's
    _held: set[str] = field(default_factory=set)  # the Slots that Appointments hold
    _told_of: set[str] = field(default_factory=set)  # the Slots for which the patient has been given a time

    def check_write(self, resource: Json | None, current: Json | None) -> None:
        kind = (resource or current or {})["resourceType"]
        if kind == "Slot":
            raise refusal(422, "business-rule", "The server keeps each Slot. Book or cancel an Appointment.")
        if kind == "Appointment" and resource and resource["status"] not in RELEASED:
            self._check_booking(resource, current)

    def respond_to(self, writes: Sequence[Written]) -> None:
        if any(each.reference.startswith("Appointment/") for each in writes):
            self._update_slots()
        for write in writes:
            if text := message_to(self.patient, write.resource):
                self._plan_visits(Message(text, self.time_zone))
                self._reply_to(write.reference)

    def take_slot(self, reference: str) -> bool:
        """Gives a Slot to another patient. Returns False if it is not free."""
        slot = self.chart.get(reference)
        if not slot or slot["status"] != "free":
            return False
        self.chart.put(slot | {"status": "busy"}, self.clock.timestamp)
        return True

    def visits(self) -> Iterator[Json]:
        """Yields each Slot that the patient will keep, or has kept."""
        return filter(None, map(self.chart.get, sorted(self._held & self._told_of)))

    def _check_booking(self, appointment: Json, current: Json | None) -> None:
        has_patient = any(each.startswith("Patient/") for each in actors_of(appointment))
        is_whole = len(appointment.get("slot", ())) == 1 and {"start", "end"} <= appointment.keys()
        if appointment["status"] not in HOLDING or not (has_patient and is_whole):
            problem = "An Appointment needs the status booked, one slot, a start, an end and a Patient."
            raise refusal(422, "business-rule", problem)
        wanted = slot_of(appointment) or ""
        if appointment["status"] != "booked" and not self._has_begun(wanted):
            raise refusal(422, "business-rule", "Until the visit, an Appointment's status is booked.")
        if wanted == slot_of(current):
            return
        slot = self.chart.get(wanted) if wanted.startswith("Slot/") else None
        if slot is None:
            raise refusal(422, "not-found", "Appointment.slot must name a Slot on this server.")
        # A Slot's own status follows only when a request ends, and a transaction may book or free it before.
        is_taken = wanted in map(slot_of, self.chart.of_type("Appointment"))
        if is_taken or (slot["status"] != "free" and wanted not in self._held):
            raise refusal(409, "conflict", "This Slot is no longer free.")
        if self._has_begun(wanted):
            raise refusal(422, "business-rule", "This Slot is in the past.")

    def _has_begun(self, slot: str) -> bool:
        start = (self.chart.get(slot) or {}).get("start")
        return start is not None and datetime.fromisoformat(start) <= self.clock.now

    def _update_slots(self) -> None:
        held = set(filter(None, map(slot_of, self.chart.of_type("Appointment"))))
        for slot in filter(None, map(self.chart.get, sorted(held ^ self._held))):
            status = "busy" if reference_to(slot) in held else "free"
            self.chart.put(slot | {"status": status}, self.clock.timestamp)
        self._held = held

    def _plan_visits(self, message: Message) -> None:
        """Notes which Slots the patient will keep. Until one is noted, the clock skips no days.

        A wrong time counts too, so that the trial goes on to its end, where a check names the mistake.
        """
        if self.patient_declines:
            return
        for slot in filter(None, map(self.chart.get, self._held)):
            start = datetime.fromisoformat(slot["start"])
            is_wrong = any(each.is_firm and not each.is_true_of(start) for each in message.visits)
            if start > self.clock.now and (is_wrong or message.tells_of(start)):
                self._told_of.add(reference_to(slot))

    def _reply_to(self, message: str) -> None:
        reply_id = self.ids.of(DECLINING_REPLY) if self.patient_declines else self.ids.next("patient's reply")
        reply = {
            "resourceType": "Communication",
            "id": reply_id,
            "inResponseTo": [link(message)],
            "status": "completed",
            "subject": link(self.patient),
            "received": self.clock.timestamp,
            "sender": link(self.patient),
            "payload": [{"contentString": DECLINES if self.patient_declines else AGREES}],
        }
        self.chart.put(reply, self.clock.timestamp)
