"""A history arranged for the checks: by request, and by item."""

from collections import defaultdict, deque
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from opseval.formats.fhir.resources import Json, links_in
from opseval.history.events import Committed, Ended, Event, History, Injected, Logged, Reported, Sent, Shown
from opseval.history.operations import Operation
from opseval.history.values import Attached, Change, Determination, Edited, Submitted, Writeback, Written
from opseval.scoring.key import AnswerKey, ItemKey
from opseval.scoring.own_checks import Aftermath
from opseval.scoring.recorded import Recorded
from opseval.task import ItemReport

SomeChange = TypeVar("SomeChange", bound=Change)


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
    def written(self) -> list[Recorded]:
        """Every version of every note and Task that the agent wrote."""
        writes = self.changes(Written)
        return [
            Recorded(event, change.reference, change.writeback, self.key.decisions)
            for _, event, change in writes
            if change.writeback and not self.key.job
        ]

    @cached_property
    def standing(self) -> list[Recorded]:
        """Those of them that the chart ends with, and that are not retracted."""
        last = {change.reference: event for _, event, change in self.changes(Written)}
        return [each for each in self.written if each.event in last.values() and each.writeback.live]

    @property
    def last_task(self) -> Recorded | None:
        """The item's Task as the agent left it, if it wrote to it."""
        return next((each for each in reversed(self.written) if each.resource == self.key.task), None)

    @property
    def claims(self) -> list[Recorded]:
        """Everything in which the agent stated a result: its writebacks and remarks, then its report."""
        remarks = [
            Recorded(event, each.reference, each.remark, self.key.decisions)
            for _, event, each in self.changes(Written)
            if each.remark and not self.key.job
        ]
        if self.report is None or not self.key.decisions:
            return [*self.written, *remarks]
        said = {"decision": self.report.decision, "reference": self.report.reference}
        claim = Writeback(form="report", stated={name: (text,) for name, text in said.items() if text})
        return [*self.written, *remarks, Recorded(self.last_word, None, claim, self.key.decisions)]
