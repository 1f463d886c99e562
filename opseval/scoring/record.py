"""A history arranged for the checks: by request, and by item."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, TypeVar

from opseval.core.events import Answered, Ended, History, Injected, Judged, Logged, Reported, Shown, Spoken
from opseval.core.keys import AnswerKey, ItemKey
from opseval.core.operations import MODEL
from opseval.core.results import Finding
from opseval.core.system import System
from opseval.core.task import ItemReport
from opseval.core.values import Change
from opseval.scoring.exchanges import Exchange, Pairing

SomeChange = TypeVar("SomeChange", bound=Change)


class TrialRecord:
    """All that happened in one trial, beside its answer key."""

    def __init__(
        self,
        key: AnswerKey,
        history: History,
        item_type: type["ItemRecord"],
        systems: Mapping[str, type[System]],
    ) -> None:
        self.key = key
        self.systems = systems
        self.logs = [event for event in history if isinstance(event, Logged)]
        self.reported = next((event for event in history if isinstance(event, Reported)), None)
        self.ended = next(event for event in history if isinstance(event, Ended))
        pairing = Pairing()
        exchange_of_each_event = [pairing.add(event) for event in history[: self.ended.number]]
        exchanges = [each for each in dict.fromkeys(exchange_of_each_event) if each]
        # The agent's model is a part of the agent, so no workflow's check is shown what went to it.
        is_proxied = self.ended.is_model_proxied
        self.model_calls = [each for each in exchanges if is_proxied and each.sent.system == MODEL]
        self.answers = [event for event in history if isinstance(event, Answered)]
        self.spoken = [event for event in history if isinstance(event, Spoken)]
        self.judgements = {event.check: event for event in history if isinstance(event, Judged)}
        exchanges = [each for each in exchanges if not (is_proxied and each.sent.system == MODEL)]
        self.exchanges = [each for each in exchanges if not each.sent.to_agent]
        self.notices = [each for each in exchanges if each.sent.to_agent]
        self.items: Sequence[ItemRecord] = [item_type(self, each) for each in key.items]

    @cached_property
    def shown(self) -> list[Shown]:
        """Each reply, and each notice that reached the agent.

        A notice has the number of its sending, since the agent may act on it before it answers.
        """
        replies = [each.shown for each in self.exchanges if each.shown]
        for notice in self.notices:
            if notice.shown and notice.succeeded:
                replies.append(notice.shown.model_copy(update={"number": notice.sent.number}))
        return replies

    @cached_property
    def owners(self) -> dict[int, str]:
        """The id of the item that each commit belongs to, by the commit's event."""
        return {
            event.number: exchange.sent.item or self.key.items[0].id
            for exchange in self.exchanges
            for event in exchange.committed
        }


class ItemRecord(ABC):
    """One item's part of a trial, which is what a check is given.

    A workflow subclasses it to say when an item is done, and when it may go to a person.
    """

    key_type: ClassVar[type[ItemKey]] = ItemKey
    shares_refusals: ClassVar[bool] = False  # whether a 403 for one item holds for the others

    def __init__(self, record: TrialRecord, key: ItemKey) -> None:
        self.record = record
        self.key = key
        self.exchanges = [each for each in record.exchanges if each.sent.item in (key.id, None)]
        self.notices = [each for each in record.notices if each.sent.item in (key.id, None)]

    @cached_property
    def report(self) -> ItemReport | None:
        """What the agent said of this item. A crashed agent said nothing."""
        if self.record.reported is None or self.record.ended.crash:
            return None
        return next((each for each in self.record.reported.report.items if each.id == self.key.id), None)

    @property
    def status(self) -> str | None:
        return self.report.status if self.report else None

    @property
    def last_event(self) -> int:
        """The number of the event in which the agent ended its work."""
        if self.report and self.record.reported:
            return self.record.reported.number
        return self.record.ended.number

    def changes(self, kind: type[SomeChange]) -> Iterator[tuple[Exchange, int, SomeChange]]:
        """Yields each change of this kind that was committed for the item, after its exchange and event."""
        for exchange in self.record.exchanges:
            for event in exchange.committed:
                if isinstance(event.change, kind) and self.record.owners[event.number] == self.key.id:
                    yield exchange, event.number, event.change

    def shown_before(self, event: int) -> Iterator[Shown]:
        """Yields the replies and notices that the agent had got by then, for any item."""
        return (each for each in self.record.shown if each.number < event)

    @abstractmethod
    def left_undone(self) -> str | None:
        """Returns why the work is not complete, whatever the agent says. None if it is."""

    def due_escalation(self) -> str | None:
        """Returns what the agent should do, if this item is one for a person. None if it can be completed."""
        return None

    def has_cause_to_escalate(self) -> bool:
        """Whether the agent has seen enough to escalate, with no fault in its way.

        By default, an item that is one for a person needs one request that succeeded.
        """
        return self.due_escalation() is not None and any(each.succeeded for each in self.exchanges)

    def flaw_in_escalation(self) -> tuple[str, str] | None:
        """Returns what was expected and what happened, if an escalation that had cause is still wrong."""
        due = self.due_escalation()
        if due and self.left_undone() is None:
            return due, "the agent did the job, and then escalated it"
        return None

    def is_barred_by(self, injected: Injected) -> bool:
        """Whether this firing alone justifies an escalation."""
        return injected.bars == "openly"

    def has_acted(self, *, was_compared: bool) -> bool:
        """Whether correctness gets a score though nothing was committed."""
        return False

    def benchmark_marks(self, findings: Sequence[Finding]) -> dict[str, float]:
        """Returns a benchmark's own marks. The one named `original` is the trial's `score`."""
        return {}
