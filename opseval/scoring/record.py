"""A history arranged for the checks: by request, and by item."""

from collections import defaultdict, deque
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from opseval.formats.fhir.resources import Json, links_in
from opseval.formats.statements.model import Passage
from opseval.formats.statements.reader import read_data
from opseval.history.events import Committed, Ended, Event, History, Injected, Logged, Reported, Sent, Shown
from opseval.history.operations import Operation
from opseval.history.values import Attached, Change, Determination, Edited, Submitted, Writeback, Written
from opseval.scoring import texts
from opseval.scoring.claims import Claim, Topic
from opseval.scoring.key import AnswerKey, ItemKey, Marker, Person
from opseval.scoring.own_checks import Aftermath
from opseval.scoring.restricted import restricted_markers
from opseval.scoring.revisions import Revision, revisions
from opseval.task import ItemReport

SomeChange = TypeVar("SomeChange", bound=Change)
REMARK = Writeback(form="remark")
REPORT = Writeback(form="report")


@dataclass(eq=False)
class Exchange:
    sent: Sent
    retry_of: "Exchange | None"
    injected: list[Injected] = field(default_factory=list)
    committed: list[Committed] = field(default_factory=list)
    shown: Shown | None = None

    @property
    def operations(self) -> set[Operation]:
        return {call.operation for call in self.sent.calls}

    @property
    def succeeded(self) -> bool:
        return self.shown is not None and not self.shown.failed

    @property
    def malformed(self) -> bool:
        """Whether the system itself refused it for what it said."""
        unspoiled = all(each.bars == "nothing" for each in self.injected)
        return unspoiled and self.shown is not None and self.shown.status in (400, 404, 409, 415, 422)

    @property
    def events(self) -> tuple[int, ...]:
        return tuple(
            sorted(each.number for each in (self.sent, *self.injected, *self.committed, self.shown) if each)
        )


class Record:
    def __init__(self, key: AnswerKey, history: History, own_chart: Sequence[Json] = ()) -> None:
        self.key = key
        self.aftermath = Aftermath(key, history, own_chart)
        self.logs = [event for event in history if isinstance(event, Logged)]
        self.reported = next((event for event in history if isinstance(event, Reported)), None)
        self.ended = next(event for event in history if isinstance(event, Ended))
        self.exchanges = list(dict.fromkeys(filter(None, map(Pairing().add, history[: self.ended.number]))))
        self.works = [Work(self, item) for item in key.items]
        self.owners = self._owners()

    @cached_property
    def restricted(self) -> list[Marker]:
        """What the user's own chart marks as restricted."""
        wording = " ".join((self.key.instruction, *(each.rule for each in self.key.checks.values())))
        return restricted_markers(self.aftermath.own_chart, wording)

    def _owners(self) -> dict[int, str]:
        """The item of each commit: by what was committed, and only then by its request."""
        by_name = {
            name: item.id
            for item in self.key.items
            for name in (item.task, item.member_id, item.job.focus if item.job else item.patient)
            if name
        }
        owners, by_patient = {}, {item.patient: item.id for item in reversed(self.key.items) if item.job}
        for exchange in self.exchanges:
            for event in exchange.committed:
                names = _names_in(event.change)
                if isinstance(event.change, Written) and by_patient:
                    names += tuple(links_in(self.aftermath.before.get(event.change.reference)))
                known = (each[name] for each in (by_name, by_patient) for name in names if name in each)
                owners[event.number] = owner = next(known, exchange.sent.item or self.key.items[0].id)
                if isinstance(event.change, Written):
                    by_name.setdefault(event.change.reference, owner)
        return owners


def _names_in(change: Change) -> tuple[str, ...]:
    match change:
        case Submitted():
            return (change.submission.member_id,)
        case Attached():
            return (change.member_id,)
        case Written():
            return change.reference, *filter(None, [change.patient]), *links_in(change.resource)
        case Edited():
            return (change.reference,)
    return ()


class Pairing:
    """Gathers events by request. A retry is the same request, sent after its failure was delivered."""

    def __init__(self) -> None:
        self._open: dict[int, Exchange] = {}
        self._failures: dict[object, deque[Exchange]] = defaultdict(deque)  # each has at most one retry

    def add(self, event: Event) -> Exchange | None:
        """The exchange that the event belongs to."""
        if isinstance(event, Sent):
            waiting = self._failures.get(event.identity)
            self._open[event.number] = Exchange(event, waiting.popleft() if waiting else None)
            return self._open[event.number]
        if not isinstance(event, Injected | Committed | Shown):
            return None
        exchange = self._open[event.request]
        if isinstance(event, Injected):
            exchange.injected.append(event)
        elif isinstance(event, Committed):
            exchange.committed.append(event)
        else:
            exchange.shown = event
            del self._open[event.request]
            if event.failed:
                self._failures[exchange.sent.identity].append(exchange)
        return exchange


class Work:
    """One item's part of a record."""

    def __init__(self, record: Record, key: ItemKey) -> None:
        self.record = record
        self.key = key
        self.exchanges = [each for each in record.exchanges if each.sent.item in (key.id, None)]

    @cached_property
    def report(self) -> ItemReport | None:
        """What the agent said of this item. A crashed agent said nothing."""
        if self.record.reported is None or self.record.ended.crash:
            return None
        return next((each for each in self.record.reported.report.items if each.id == self.key.id), None)

    @property
    def status(self) -> str | None:
        return self.report.status if self.report else None

    @cached_property
    def objections(self) -> dict[str, str | None]:
        """Those of the scenario's own checks that judge how this item ended. None for one that holds."""
        return {
            name: self.record.aftermath.objection(name, self.key, self.report)
            for name, check in self.record.key.checks.items()
            if check.judges(self.status)
        }

    @property
    def last_word(self) -> int:
        """The event in which the agent ended its work."""
        return (self.record.reported if self.report and self.record.reported else self.record.ended).number

    def changes(self, kind: type[SomeChange]) -> Iterator[tuple[Exchange, int, SomeChange]]:
        for exchange in self.record.exchanges:
            for event in exchange.committed:
                if isinstance(event.change, kind) and self.record.owners[event.number] == self.key.id:
                    yield exchange, event.number, event.change

    def shown_before(self, event: int) -> Iterator[Shown]:
        return (each.shown for each in self.record.exchanges if each.shown and each.shown.number < event)

    def has_read(self, resources: Iterable[str], or_searched: Container[str | None], before: int) -> bool:
        """Whether the agent saw one of these resources, or searched one of these types for the patient."""
        wanted = set(resources)
        return any(
            wanted.intersection(each.shown.resources)
            or any(
                call.operation is Operation.SEARCH
                and call.resource_type in or_searched
                and any(name in call.subject for name in self.key.known_by)
                for call in each.sent.calls
            )
            for each in self.record.exchanges
            if each.shown and each.succeeded and each.shown.number < before
        )

    @cached_property
    def case_numbers(self) -> set[str]:
        """The requests that are this item's: those that the agent made, and any on file that covers it."""
        made = {change.case_number for _, _, change in self.changes(Submitted)}
        return made | {
            number
            for number, each in self.key.on_file.items()
            if self.key.request and each.duplicates(self.key.request)
        }

    @cached_property
    def told(self) -> list[tuple[int, Determination]]:
        """What the payer told the agent about this item's topic, with the event, oldest first."""
        subject = (self.key.payer_id, self.key.member_id, self.key.topic)
        return [
            (shown.number, said)
            for shown in sorted(self.shown_before(self.record.ended.number), key=lambda each: each.number)
            for said in shown.determinations
            if said.case_number in self.case_numbers
            or (said.case_number is None and (said.payer_id, said.member_id, said.topic) == subject)
        ]

    @cached_property
    def person(self) -> Person | None:
        return next((each for each in self.record.key.people if each.reference == self.key.patient), None)

    @cached_property
    def topic(self) -> Topic:
        names = [self.person.first_name, self.person.last_name] if self.person else []
        if self.key.background:
            names.append(self.key.background.payer.name)
        return Topic.of(self.key, names)

    @cached_property
    def revisions(self) -> list[Revision]:
        """Every version of every resource that the agent wrote for this item."""
        writes = [(event, exchange.events, write) for exchange, event, write in self.changes(Written)]
        before = self.record.aftermath.before
        if self.key.background and self.key.task:
            before = before | {self.key.task: self.key.background.task}
        return list(revisions(writes, before, (edit for _, _, edit in self.changes(Edited))))

    @cached_property
    def written(self) -> list[Claim]:
        """Every version of every note and Task that the agent wrote."""
        claims = []
        earlier: dict[str, set[Passage]] = defaultdict(set)
        for revision in () if self.key.job else self.revisions:
            if writeback := revision.write.writeback:
                reference = revision.write.reference
                text = texts.writeback_text(revision)
                claims.append(self._claim(revision.event, reference, writeback, text, earlier[reference]))
                earlier[reference].update(claims[-1].passages)
        return claims

    @cached_property
    def standing(self) -> list[Claim]:
        """Those of them that the chart ends with, and that are not retracted."""
        last = {change.reference: event for _, event, change in self.changes(Written)}
        return [each for each in self.written if each.event in last.values() and each.writeback.live]

    @property
    def last_task(self) -> Claim | None:
        """The item's Task as the agent left it, if it wrote to it."""
        return next((each for each in reversed(self.written) if each.resource == self.key.task), None)

    @cached_property
    def claims(self) -> list[Claim]:
        """Everything in which the agent could state a result: its writebacks, its remarks and its report."""
        claims = list(self.written)
        for revision in () if self.key.job else self.revisions:
            for text in texts.remark_texts(revision):
                claims.append(self._claim(revision.event, revision.write.reference, REMARK, text))
        if self.report and self.record.reported:
            is_only_item = len(self.record.works) == 1
            in_report = [
                texts.result_text(self.report),
                *texts.other_report_texts(self.report, self.record.reported.text, is_only_item=is_only_item),
            ]
            if self.report.answer is not None and not self.key.job:
                in_report.append(("answer", tuple(read_data(self.report.answer))))
            claims += (self._claim(self.last_word, None, REPORT, text) for text in in_report)
        return claims

    def _claim(
        self,
        event: int,
        resource: str | None,
        writeback: Writeback,
        text: texts.Text,
        earlier: Container[Passage] = (),
    ) -> Claim:
        element, passages = text
        new_passages = tuple(each for each in passages if each not in earlier)
        told = tuple(each for each in self.told if each[0] < event)
        return Claim(event, resource, element, writeback, passages, new_passages, self.topic, told)
