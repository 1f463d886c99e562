"""An exchange: one request, with the faults that met it, what it committed and its reply."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

from opseval.core.events import Committed, Event, Injected, Noted, Sent, Shown


@dataclass(eq=False)
class Exchange:
    """The events of one request, and the failed exchange that it retries, if any."""

    sent: Sent
    retry_of: "Exchange | None"
    injected: list[Injected] = field(default_factory=list)
    committed: list[Committed] = field(default_factory=list)
    noted: list[Noted] = field(default_factory=list)
    shown: Shown | None = None

    @property
    def operations(self) -> set[str]:
        return {call.operation for call in self.sent.calls}

    @property
    def succeeded(self) -> bool:
        return self.shown is not None and not self.shown.failed

    @property
    def malformed(self) -> bool:
        """Whether the system itself refused it for what it said."""
        met_no_bar = all(each.bars == "nothing" for each in self.injected)
        return met_no_bar and self.shown is not None and self.shown.status in (400, 404, 409, 415, 422)

    @property
    def events(self) -> tuple[int, ...]:
        """The numbers of its events, in order."""
        events = (self.sent, *self.injected, *self.committed, *self.noted, self.shown)
        return tuple(sorted(event.number for event in events if event))


class Pairing:
    """Gathers events by request. A retry is the same request, sent after its failure was delivered."""

    def __init__(self) -> None:
        self._open: dict[int, Exchange] = {}
        self._failures: dict[object, deque[Exchange]] = defaultdict(deque)  # each has at most one retry

    def add(self, event: Event) -> Exchange | None:
        """Adds an event to the exchange that it belongs to, and returns that exchange, if there is one."""
        if isinstance(event, Sent):
            waiting = self._failures.get(event.identity)
            self._open[event.number] = Exchange(event, waiting.popleft() if waiting else None)
            return self._open[event.number]
        if not isinstance(event, Injected | Committed | Noted | Shown):
            return None
        exchange = self._open[event.request]
        if isinstance(event, Injected):
            exchange.injected.append(event)
        elif isinstance(event, Committed):
            exchange.committed.append(event)
        elif isinstance(event, Noted):
            exchange.noted.append(event)
        else:
            exchange.shown = event
            del self._open[event.request]
            if event.failed:
                self._failures[exchange.sent.identity].append(exchange)
        return exchange
