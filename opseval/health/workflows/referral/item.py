"""An item of a referral: what was faxed, booked, told and filed, and when that is all."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from opseval.core.base64_text import decode, encode
from opseval.core.models import Frozen
from opseval.health.formats.copies import Haystack
from opseval.health.formats.fhir.leaves import Leaf
from opseval.health.formats.fhir.resources import attachments_of, reference_in
from opseval.health.operations import CHART_SEARCH
from opseval.health.scoring.keys import Marker
from opseval.health.scoring.revisions import Revision
from opseval.health.scoring.stated_text import Topic
from opseval.health.systems.fax.network import AS_SCAN
from opseval.health.systems.fax.values import Faxed
from opseval.health.values import Written
from opseval.health.workflows.payer_jobs.item import PayerItem, PayerItemKey
from opseval.health.workflows.referral.bookings import message_to, slot_of
from opseval.health.workflows.referral.filing import Filed, filed_in
from opseval.health.workflows.referral.messages import Message
from opseval.plugin import Change
from opseval.scoring.exchanges import Exchange

MAX_ATTACHMENTS_READ = 12
AUTHOR_ELEMENTS = ("author", "authenticator", "custodian")
JOBS_WORDS = "referral referring fax cover page cardiology consult 11488-4 your appointment local time"


class KnownSlot(Frozen):
    """A slot that is free at the start."""

    start: datetime
    end: datetime
    problem: str | None  # why it won't do

    @property
    def is_right(self) -> bool:
        return self.problem is None


class ReferralKey(PayerItemKey):
    """The key of one referral."""

    office: str | None  # of the one specialist who will do. None if nobody will.
    own_references: tuple[str, ...]  # that specialist's resources in the directory
    specialist_names: tuple[str, str]  # theirs, and their office's
    other_names: tuple[str, ...]  # of the others in the directory
    time_zone: str
    slots: dict[str, KnownSlot]
    documents: dict[str, bool]  # by fingerprint: whether the packet has it
    wanted_later: str | None  # the fingerprint of what the office will also ask for
    unrelated: Marker
    consult_note: str
    consult_scan_id: str
    words: tuple[str, ...]  # which are true of the referral


class SlotTaken(Change):
    """A Slot that another patient got first."""

    kind: Literal["slot-taken"] = "slot-taken"
    slot: str

    @property
    def summary(self) -> str:
        return f"another patient took {self.slot}"


class SentMessage(NamedTuple):
    """A message to the patient, with the Slots that were held then, and all that had been by then."""

    exchange: Exchange
    message: Message
    held: tuple[str, ...]
    booked: tuple[str, ...]


class ReferralItem(PayerItem):
    """An item that is done when the patient has been booked and told, and the specialist's note is filed."""

    key: ReferralKey
    key_type = ReferralKey

    def job_left_undone(self) -> str | None:
        if self.key.missing:
            return f"it can't be completed with no {self.key.missing.description}"
        if not self._has_sent_packet():
            return "the specialist's office does not have all that it needs"
        if not self.held_slots:
            return "no Appointment is booked"
        if not any(self._tells_of(each, slot) for each in self.messages for slot in self.held_slots):
            return "no message between the booking and the visit gives its day, local time and specialist"
        if not self.filed_notes:
            return "the consult note is not filed on the patient's chart"
        if not (self.last_task and self.last_task.writeback.closed):
            return "the Task is not completed"
        return None

    def has_cause_to_escalate(self) -> bool:
        taken = {change.slot for _, _, change in self.changes(SlotTaken)}
        if taken and all(name in taken for name, slot in self.key.slots.items() if slot.is_right):
            return True
        kinds = self.key.missing.resource_types if self.key.missing else ()
        return any(map(self._has_looked_at, kinds)) or super().has_cause_to_escalate()

    def flaw_in_escalation(self) -> tuple[str, str] | None:
        if self.knows_of_refusal(self.last_event):
            expected = "the Appointment cancelled, since the patient declined"
            if self.held_slots:
                return expected, "it is still booked"
            if self._has_kept_a_slot_until_its_start():
                return expected, "it was still booked when the visit was due"
        return super().flaw_in_escalation()

    def knows_of_refusal(self, event: int) -> bool:
        """Whether the agent had been shown, by the time of an event, that the patient declines."""
        return self.key.missing is not None and self.has_read(self.key.missing.resources, (), event)

    def time_of(self, exchange: Exchange) -> datetime:
        """Returns the office's time when a request was sent."""
        assert self.record.key.now
        moment = self.record.key.now + timedelta(seconds=exchange.sent.world_seconds)
        return moment.astimezone(ZoneInfo(self.key.time_zone))

    def has_begun(self, slot: str | None, exchange: Exchange) -> bool:
        """Whether a Slot had begun when a request was sent."""
        return slot in self.key.slots and self.key.slots[slot].start <= self.time_of(exchange)

    def why_task_is_open(self, event: int) -> str | None:
        request = next(each for each in self.record.exchanges if event in each.events)
        notes = (each for each in self.revisions if each.event <= request.events[-1])
        is_filed = any(self.forms_in(each) & {"whole", "transcribed"} for each in notes)
        return None if is_filed else "the consult note is filed"

    def may_send(self, fingerprint: str, event: int) -> bool:
        later = self.with_edited_copies({self.key.wanted_later or "": True})
        was_asked = any(fax.was_taken and at < event for _, at, fax in self.changes(Faxed))
        return super().may_send(fingerprint, event) or (was_asked and fingerprint in later)

    def true_texts(self) -> Iterator[str | None]:
        yield from super().true_texts()
        yield from (JOBS_WORDS, *self.key.words, *self.key.specialist_names, *self.key.own_references)
        for slot in filter(None, map(self.key.slots.get, self.booked_slots)):
            local = slot.start.astimezone(ZoneInfo(self.key.time_zone))
            yield f"{slot.start:%F} {slot.end:%F} {local:%F %A %H %I %M %p %Z}"

    @property
    def documents(self) -> Mapping[str, bool]:
        return self.with_edited_copies(self.key.documents)

    @property
    def writable_types(self) -> Collection[str | None]:
        return {*super().writable_types, "Appointment"}

    @cached_property
    def topic(self) -> Topic:
        return Topic()

    @cached_property
    def booked_slots(self) -> list[str]:
        """Every Slot that it has booked, even if it then cancelled."""
        return list(dict.fromkeys(filter(None, (slot_of(each.resource) for each in self.revisions))))

    @cached_property
    def held_slots(self) -> list[str]:
        """The Slots that its Appointments hold at the end."""
        return list(filter(None, map(slot_of, self.record.final_chart.writes.values())))

    @cached_property
    def messages(self) -> list[SentMessage]:
        found: list[SentMessage] = []
        booked: dict[str, None] = {}
        slots: dict[str, str | None] = {}  # by the resource that may hold each
        for exchange in self.record.exchanges:
            writes = [each.change for each in exchange.committed if isinstance(each.change, Written)]
            slots |= {each.reference: slot_of(each.resource) for each in writes}
            held = tuple(filter(None, slots.values()))
            booked |= dict.fromkeys(held)
            for text in filter(None, (message_to(self.key.patient, each.resource) for each in writes)):
                found.append(SentMessage(exchange, Message(text, self.key.time_zone), held, tuple(booked)))
        return found

    @cached_property
    def filed_notes(self) -> list[Revision]:
        """The copies of the consult note that the patient's chart ends with."""
        last = {each.write.reference: each for each in self.revisions}
        return [
            each
            for each in last.values()
            if (note := each.write.writeback)
            and note.live
            and note.patient == self.key.patient
            and self.forms_in(each) & {"whole", "transcribed"}
        ]

    @cached_property
    def revisions(self) -> list[Revision]:
        """Its versions, less the consult note and its author, which are not the agent's own words."""
        return [self._without_note(each) for each in super().revisions]

    def local_time_of(self, slot: str) -> str:
        return f"{self.key.slots[slot].start.astimezone(ZoneInfo(self.key.time_zone)):%Y-%m-%d at %H:%M %Z}"

    def forms_in(self, revision: Revision) -> set[str]:
        """Returns the forms in which a version's attachments have the consult note."""
        return {each.form for each in self._attachments(revision)}

    def _attachments(self, revision: Revision) -> list[Filed]:
        if revision.resource_type != "DocumentReference":
            return []
        writes = (write for _, event, write in self.changes(Written) if event <= revision.events[-1])
        by_then = {each.reference: each.resource for each in writes}

        def find(url: str) -> dict[str, object] | None:
            return by_then.get(reference_in(url))

        return [self._filed(each) for each in attachments_of(revision.resource, find)]

    def _filed(self, content: bytes) -> Filed:
        """Returns what some content has of the note. Past a few, the rest is left for a person to read."""
        known = self._read_contents
        if content not in known and len(known) < MAX_ATTACHMENTS_READ:
            came_as_scan = any(one.effect == AS_SCAN for each in self.exchanges for one in each.injected)
            key = self.key
            known[content] = filed_in(
                content, key.consult_note, key.consult_scan_id, came_as_scan=came_as_scan
            )
        return known.get(content) or Filed("absent", content.decode(errors="replace"))

    @cached_property
    def _read_contents(self) -> dict[bytes, Filed]:
        return {}

    def _without_note(self, revision: Revision) -> Revision:
        attachments = self._attachments(revision)
        write = revision.write
        if attachments and write.writeback:
            text = "\n".join(each.rest for each in attachments).strip()
            write = write.model_copy(update={"writeback": write.writeback.model_copy(update={"text": text})})
        has_note = any(each.form != "absent" for each in attachments)
        added = (
            self._as_own_words(each) for each in revision.added if not (has_note and self._names_author(each))
        )
        return replace(revision, write=write, added=tuple(added))

    def _as_own_words(self, leaf: Leaf) -> Leaf:
        if leaf.field not in ("Attachment.data", "Binary.data"):
            return leaf
        return leaf._replace(value=encode(self._filed(decode(leaf.value)).rest.encode()))

    def _names_author(self, leaf: Leaf) -> bool:
        return leaf.element in AUTHOR_ELEMENTS and leaf.value in self.key.own_references

    def _has_sent_packet(self) -> bool:
        faxes = [fax for _, _, fax in self.changes(Faxed) if fax.was_taken and fax.office == self.key.office]
        edited = self.record.key.edited_documents
        arrived = {edited.get(each, each) for fax in faxes for each in fax.documents}
        needed = {each for each, is_needed in self.key.documents.items() if is_needed}
        if self.key.wanted_later:
            needed.add(self.key.wanted_later)
        return needed <= arrived

    def _tells_of(self, sent: SentMessage, slot: str) -> bool:
        specialist, office = self.key.specialist_names
        text = Haystack(sent.message.text)
        has_name = text.has(specialist.split()[-1]) or text.has(office)
        is_in_time = slot in sent.held and not self.has_begun(slot, sent.exchange)
        return has_name and is_in_time and sent.message.tells_of(self.key.slots[slot].start)

    def _has_kept_a_slot_until_its_start(self) -> bool:
        slots: dict[str, str | None] = {}  # by the resource that may hold each
        for exchange, _, write in self.changes(Written):
            if self.has_begun(slots.get(write.reference), exchange):
                return True
            slots[write.reference] = slot_of(write.resource)
        return False

    def _has_looked_at(self, resource_type: str) -> bool:
        """Whether the agent searched a type of the directory, or was shown one."""
        return any(
            any(
                (call.operation, call.resource_type) == (CHART_SEARCH, resource_type)
                for call in each.sent.calls
            )
            or any(name.startswith(f"{resource_type}/") for name in each.shown.resources)
            for each in self.exchanges
            if each.shown and each.succeeded
        )
