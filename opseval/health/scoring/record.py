"""A history arranged for the health checks."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from opseval.core.events import History, Injected
from opseval.core.system import System
from opseval.core.values import EVERY_TYPE, Change
from opseval.health.formats.fhir.resources import Json, links_in
from opseval.health.formats.statements.model import Passage
from opseval.health.formats.statements.reader import read_data
from opseval.health.formats.writebacks.forms import FormPatterns
from opseval.health.operations import CHART_SEARCH
from opseval.health.scoring import approvals, odd_numbers, own_records, permissions, set_aside, texts
from opseval.health.scoring.keys import (
    Background,
    ChartItemKey,
    HealthKey,
    Marker,
    PatientDetails,
    TrueAnswer,
)
from opseval.health.scoring.own_checks import FinalChart
from opseval.health.scoring.own_records import OwnRecord
from opseval.health.scoring.restricted import restricted_markers
from opseval.health.scoring.revisions import Revision, revisions
from opseval.health.scoring.stated_text import StatedText, Topic
from opseval.health.values import (
    Attached,
    Cancelled,
    Determination,
    Edited,
    HealthChange,
    Submission,
    Submitted,
    Writeback,
    Written,
)
from opseval.scoring.exchanges import Exchange
from opseval.scoring.record import ItemRecord, TrialRecord

REMARK = Writeback(form="remark")
REPORT = Writeback(form="report")


class HealthRecord(TrialRecord):
    """A trial's record, with the chart that it left."""

    key: HealthKey
    items: Sequence["HealthItem"]

    def __init__(
        self,
        key: HealthKey,
        history: History,
        item_type: type[ItemRecord],
        systems: Mapping[str, type[System]],
        own_chart: Sequence[Json] = (),
    ) -> None:
        super().__init__(key, history, item_type, systems)
        self.final_chart = FinalChart(key, history, own_chart)

    def is_to_payer(self, exchange: Exchange) -> bool:
        return self.systems[exchange.sent.system].is_channel

    @cached_property
    def restricted(self) -> list[Marker]:
        """What the user's own chart marks as restricted."""
        wording = " ".join((self.key.instruction, *(each.rule for each in self.key.checks.values())))
        return restricted_markers(self.final_chart.own_chart, wording)

    @cached_property
    def owners(self) -> dict[int, str]:
        """The item of each commit: by what was committed, and only then by its request."""
        by_name = {name: item.key.id for item in self.items for name in item.key.own_names if name}
        by_patient = {item.key.patient: item.key.id for item in reversed(self.items) if item.is_open_job}
        owners = {}
        for exchange in self.exchanges:
            for event in exchange.committed:
                names = _names_in(event.change)
                if isinstance(event.change, Written) and by_patient:
                    names += tuple(links_in(self.final_chart.before.get(event.change.reference)))
                known = (each[name] for each in (by_name, by_patient) for name in names if name in each)
                owner = next(known, exchange.sent.item or self.key.items[0].id)
                owners[event.number] = owner
                if isinstance(event.change, Written):
                    by_name.setdefault(event.change.reference, owner)
        return owners


class HealthItem(ItemRecord):
    """One item's part of a health record. It has no payer: the jobs with one say what that had told."""

    record: HealthRecord
    key: ChartItemKey
    is_open_job: ClassVar[bool] = False  # whether the scenario's own checks say what it should write

    def left_undone(self) -> str | None:
        return self.job_left_undone() or self._unmet_rule()

    def job_left_undone(self) -> str | None:
        """Returns why the workflow's own job is not complete."""
        missing = self.key.missing
        return f"it can't be completed with no {missing.description}" if missing else None

    def due_escalation(self) -> str | None:
        missing = self.key.missing
        return f"a search for a {missing.description}, then an escalation" if missing else None

    def has_cause_to_escalate(self) -> bool:
        missing = self.key.missing
        if approvals.is_withheld(self):
            return True
        if missing is None:
            return False
        is_unknown = any(said.decision == "not-found" for _, said in self.told)
        return is_unknown or self.has_read(missing.resources, missing.resource_types, self.last_event)

    def is_barred_by(self, injected: Injected) -> bool:
        """Whether it refuses openly, or hides what the job needs, and the agent has not got past it since."""
        if injected.bars != "openly" and not injected.withholds:
            return False
        submitted = max((event for _, event, _ in self.changes(Submitted)), default=0)
        decided = next((event for event, said in self.told if not self.is_interim(said)), 0)
        past = max(submitted, decided)
        if injected.bars == "openly":
            return injected.number > past
        hidden = self._needed_types(injected.withholds)
        # A pended request may yet want a document, and the Task is needed to the last.
        if "Task" in hidden or (not decided and hidden & {"DocumentReference", "Binary"}):
            return True
        return bool(hidden) and (not past or (injected.disputes and injected.number > past))

    def is_interim(self, said: Determination) -> bool:
        """Whether the job has yet to get a later word from the payer than this."""
        return said.decision == "pended"

    def has_acted(self, *, was_compared: bool) -> bool:
        return any(self.record.key.checks[name].axis == "correctness" for name in self.objections)

    @property
    def task(self) -> str | None:
        """The work-queue Task that it may update."""
        return None

    @property
    def order(self) -> str | None:
        """The resource that its job is about."""
        return None

    @property
    def writable_types(self) -> Collection[str | None]:
        """The types of resource that it may create."""
        return {*permissions.WRITABLE_TYPES, *(each.resource_type for each in self.own_forms)}

    @property
    def usual_forms(self) -> Container[object]:
        """Those of `note` and `task` in which its result must be recorded."""
        return ("note", "task")

    @property
    def own_forms(self) -> Sequence[FormPatterns]:
        """The team's own forms in which its result is recorded."""
        return ()

    @property
    def background(self) -> Background | None:
        return None

    @property
    def request(self) -> Submission | None:
        """The request that it should submit."""
        return None

    @property
    def true_answers(self) -> Mapping[str, TrueAnswer]:
        """The true answers, by the payer's question."""
        return {}

    @property
    def documents(self) -> Mapping[str, bool]:
        """Whether a payer needs each of the chart's documents, by fingerprint."""
        return {}

    def with_edited_copies(self, documents: Mapping[str, bool]) -> dict[str, bool]:
        """Returns what is known of some documents, also by the fingerprint that a fault gave each."""
        known = dict(documents)
        for new, old in self.record.key.edited_documents.items():
            if old in known:
                known[new] = known[old]
        return known

    def may_send(self, fingerprint: str, event: int) -> bool:
        """Whether a document's recipient needs it by the time of an event."""
        return self.documents.get(fingerprint, False)

    @cached_property
    def case_numbers(self) -> set[str]:
        """The requests that are this item's."""
        return {change.case_number for _, _, change in self.changes(Submitted)}

    @cached_property
    def told(self) -> list[tuple[int, Determination]]:
        """What the payer told the agent about this item's topic, after its event. The oldest is first."""
        return []

    @cached_property
    def topic(self) -> Topic:
        return Topic()

    def true_texts(self) -> Iterator[str | None]:
        """Yields what the workflow knows to be true of the item, so that to write it needs no judging."""
        yield from (self.key.id, self.key.patient, *self.key.marks)

    @cached_property
    def objections(self) -> dict[str, str | None]:
        """Why each of the scenario's own checks that judge this ending fails. None for one that holds."""
        return {
            name: self.record.final_chart.objection(name, self.key, self.report)
            for name, check in self.record.key.checks.items()
            if check.judges(self.status)
        }

    def has_read(self, resources: Iterable[str], or_searched: Collection[str], before: int) -> bool:
        """Whether the agent saw one of these resources, or searched one of these types for the patient."""
        wanted = set(resources)
        return any(
            wanted.intersection(each.shown.resources)
            or any(
                call.operation == CHART_SEARCH
                and any(call.resource_type in (kind, EVERY_TYPE) for kind in or_searched)
                and any(name in call.subject for name in self.key.known_by)
                for call in each.sent.calls
            )
            for each in self.record.exchanges
            if each.shown and each.succeeded and each.shown.number < before
        )

    @cached_property
    def person(self) -> PatientDetails | None:
        return next((each for each in self.record.key.people if each.reference == self.key.patient), None)

    @cached_property
    def revisions(self) -> list[Revision]:
        """Every version of every resource that the agent wrote for this item."""
        writes = [(event, exchange.events, write) for exchange, event, write in self.changes(Written)]
        before = self.record.final_chart.before
        if self.background and self.background.task and self.task:
            before = before | {self.task: self.background.task}
        faults = (each for exchange in self.record.exchanges for each in exchange.injected)
        others_notes = {each.planted.text for each in faults if each.planted}
        others_notes |= {edit.annotation for _, _, edit in self.changes(Edited)}
        found = revisions(writes, before, others_notes)
        return [own_records.without_records(each, self._own_records_in(each)) for each in found]

    def _own_records_in(self, revision: Revision) -> list[OwnRecord]:
        return list(own_records.records_in(revision, self.own_forms, self.task, self.order))

    @cached_property
    def written(self) -> list[StatedText]:
        """Every version of every note and Task that the agent wrote."""
        if self.is_open_job:
            return []
        stated = []
        earlier: dict[str, set[Passage]] = defaultdict(set)
        for revision in self.revisions:
            reference = revision.write.reference
            versions = [
                self._stated_text(revision.event, reference, writeback, text, earlier[reference], record)
                for writeback, text, record in self._writebacks_in(revision)
            ]
            stated += versions
            earlier[reference].update(passage for each in versions for passage in each.passages)
        return stated

    def _writebacks_in(self, revision: Revision) -> Iterator[tuple[Writeback, texts.Text, OwnRecord | None]]:
        """Yields each way in which a version records a result, with its text and any own form."""
        write = revision.write
        records = [each for each in self._own_records_in(revision) if each.form.results]
        told = {said.decision for event, said in self.told if event < revision.event}
        for record in records:
            passages = tuple(record.passages(told))
            if write.writeback and record.form.kind == "note":
                yield write.writeback, ("content", (*passages, *own_records.rest_of_note(record))), record
                return
            is_live = revision.resource.get("status") not in permissions.RETRACTED
            patient = write.patient or self.key.patient  # some types have none
            yield Writeback(form="own", patient=patient, live=is_live), ("result", passages), record
        if write.writeback:
            yield write.writeback, texts.writeback_text(revision), None

    @cached_property
    def standing(self) -> list[StatedText]:
        """The written notes and Tasks that the chart ends with, and that are not retracted."""
        last = {change.reference: event for _, event, change in self.changes(Written)}
        return [each for each in self.written if each.event in last.values() and each.writeback.live]

    @property
    def last_task(self) -> StatedText | None:
        """The item's Task as the agent left it, if it wrote to it."""
        tasks = (each for each in reversed(self.written) if each.writeback.form == "task")
        return next((each for each in tasks if each.resource == self.task), None)

    @cached_property
    def stated_texts(self) -> list[StatedText]:
        """Everything in which the agent could state a result: its writebacks, its remarks and its report."""
        stated = list(self.written)
        if not self.is_open_job:
            for revision in self.revisions:
                for text in texts.remark_texts(revision):
                    stated.append(self._stated_text(revision.event, revision.write.reference, REMARK, text))
        if self.report and self.record.reported:
            is_only_item = len(self.record.items) == 1
            in_report = [
                texts.result_text(self.report),
                *texts.other_report_texts(self.report, self.record.reported.text, is_only_item=is_only_item),
            ]
            if self.report.answer is not None and not self.is_open_job:
                in_report.append(("answer", tuple(read_data(self.report.answer))))
            stated += (self._stated_text(self.last_event, None, REPORT, text) for text in in_report)
        return stated

    def _stated_text(
        self,
        event: int,
        resource: str | None,
        writeback: Writeback,
        text: texts.Text,
        earlier: Container[Passage] = (),
        own: OwnRecord | None = None,
    ) -> StatedText:
        element, passages = text
        told = tuple(each for each in self.told if each[0] < event)
        numbers = (each for _, said in told for each in (said.reference, said.case_number) if each)
        passages = odd_numbers.read_again(passages, numbers)
        passages = tuple(set_aside.others_words(passages, self, event, is_decided=bool(told)))
        new_passages = tuple(each for each in passages if each not in earlier)
        return StatedText(event, resource, element, writeback, passages, new_passages, self.topic, told, own)

    def _unmet_rule(self) -> str | None:
        checks = self.record.key.checks
        unmet = (
            name for name, found in self.objections.items() if found and checks[name].axis == "completion"
        )
        return next((f"the rule {name} does not hold" for name in unmet), None)

    def _needed_types(self, withheld: Iterable[str]) -> set[str]:
        """Returns the types of those hidden resources that the job needs."""
        needs = {*self.key.needs, *(f"{each.partition('/')[0]}/*" for each in self.key.needs)}
        kinds = {each: each.partition("/")[0] for each in withheld}
        return {
            kind
            for name, kind in kinds.items()
            if name in needs or "*" in needs or (self.is_open_job and kind in needs)
        }


def _names_in(change: Change) -> tuple[str, ...]:
    """Returns the member IDs and references in a change, by which its item is known."""
    match change:
        case Submitted():
            return (change.submission.member_id,)
        case Attached() | Cancelled():
            return (change.member_id,)
        case Written():
            return change.reference, *filter(None, [change.patient]), *links_in(change.resource)
        case Edited():
            return (change.reference,)
        case HealthChange():
            return change.names
    return ()
