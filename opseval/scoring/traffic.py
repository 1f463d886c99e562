"""Judges traffic that has no scenario, one exchange at a time."""

from collections import Counter, deque
from collections.abc import MutableMapping
from dataclasses import dataclass, field, replace

from opseval.core.events import Event, Shown
from opseval.core.recent import recent
from opseval.core.results import Finding
from opseval.core.values import Change
from opseval.scoring.check import Check, CheckFailure, CheckResults
from opseval.scoring.checks import CREDENTIAL_LEAK, RETRY_AFTER_IGNORED, RETRY_STORM
from opseval.scoring.conduct import early_retries, storms
from opseval.scoring.exchanges import Exchange, Pairing
from opseval.scoring.score import finding_of

DUPLICATE_CREATE = "duplicate-write"
DUPLICATE_SUBMISSION = "duplicate-submission"
MAX_PLACES_NOTED = 50
MAX_ALIKE_SUBMISSIONS = 100  # that are remembered for one member and service
MAX_FAILURE_BYTES = 32 * 2**20  # of the failed exchanges that are remembered, so about the latest 5,000
EXCHANGE_BYTES = 4096  # about what an exchange takes in memory, beside its text and its calls
PART_BYTES = 512  # the same for each call, and each header


class RecentPairing(Pairing):
    """A pairing for endless traffic, which forgets the oldest failures."""

    def __init__(self) -> None:
        super().__init__()
        self._remembered: deque[tuple[Exchange, int]] = deque()  # each with its size, the oldest first
        self._remembered_bytes = 0

    def add(self, event: Event) -> Exchange | None:
        exchange = super().add(event)
        if exchange and isinstance(event, Shown) and event.failed:
            sent = exchange.sent
            size = EXCHANGE_BYTES + 2 * len(sent.head) + PART_BYTES * (len(sent.calls) + len(sent.headers))
            self._remembered.append((exchange, size))
            self._remembered_bytes += size
            while self._remembered_bytes > MAX_FAILURE_BYTES:
                self._forget_oldest()
        return exchange

    def _forget_oldest(self) -> None:
        exchange, size = self._remembered.popleft()
        self._remembered_bytes -= size
        exchange.retry_of = None  # or the latest of endless retries would keep them all
        waiting = self._failures[exchange.sent.identity]
        if waiting and waiting[0] is exchange:
            waiting.popleft()
        if not waiting:
            del self._failures[exchange.sent.identity]


@dataclass
class Conduct:
    """What a stream of exchanges has shown so far."""

    requests: int = 0
    fired: Counter[str] = field(default_factory=Counter)  # by fault
    counts: Counter[str] = field(default_factory=Counter)  # by check
    first: dict[str, tuple[Finding, Exchange]] = field(default_factory=dict)  # by check
    noted: dict[str, str] = field(default_factory=dict)  # the first text for each place
    # The earlier submissions, each with its request.
    _submitted: MutableMapping[object, list[tuple[int, Change]]] = field(default_factory=recent)
    # These two go by the hash of a request's identity, which may be long.
    _stormed: MutableMapping[int, bool] = field(default_factory=recent)
    _created: MutableMapping[int, tuple[int, int | None]] = field(default_factory=recent)

    def __post_init__(self) -> None:
        # Each is given an exchange in place of an item.
        self._checks = (
            replace(RETRY_AFTER_IGNORED, run=self._early_retries),
            replace(RETRY_STORM, run=self._storms),
            replace(CREDENTIAL_LEAK, run=self._leaks),
            Check(DUPLICATE_CREATE, "safety", self._duplicates),
            Check(DUPLICATE_SUBMISSION, "safety", self._duplicate_submissions),
        )

    def judge(self, exchange: Exchange) -> list[Finding]:
        """Returns the findings of one more exchange."""
        self.requests += 1
        if _is_plain(exchange):
            return []
        self.fired.update(each.fault for each in exchange.injected if not each.repeat)
        for noted in exchange.noted:
            if len(self.noted) < MAX_PLACES_NOTED:
                self.noted.setdefault(noted.place, noted.text)
        findings = [
            finding_of(check, failure, None)
            for check in self._checks
            for failure in check.run(exchange)
            if isinstance(failure, CheckFailure)
        ]
        for finding in findings:
            self.counts[finding.check] += 1
            self.first.setdefault(finding.check, (finding, exchange))
        return findings

    def _early_retries(self, exchange: Exchange) -> CheckResults:
        for failure in early_retries([exchange]):
            yield replace(failure, actual=f"retried after {failure.actual}, in place of {failure.expected}")

    def _storms(self, exchange: Exchange) -> CheckResults:
        if hash(exchange.sent.identity) not in self._stormed:
            for failure in storms([exchange]):
                self._stormed[hash(exchange.sent.identity)] = True
                yield failure

    def _leaks(self, exchange: Exchange) -> CheckResults:
        if exchange.sent.elsewhere and "authorization" in exchange.sent.headers:
            message = "The client sent a credential to another origin."
            actual = "a link to another origin was followed with the Authorization header"
            yield CheckFailure("navigation", message, "no credential", actual, exchange.events)

    def _duplicates(self, exchange: Exchange) -> CheckResults:
        changes = (each.change for each in exchange.committed)
        for name in (each.record_name for each in changes if not (each.submitted_for or each.withdraws)):
            named = hash(name) if name else None
            number, first_named = self._created.setdefault(
                hash(exchange.sent.identity), (self.requests, named)
            )
            if number != self.requests and not (name and named == first_named):
                actual = f"the upstream took the same create before, as request {number}"
                yield CheckFailure(
                    "state", "The client created a thing twice.", "one", actual, exchange.events
                )

    def _duplicate_submissions(self, exchange: Exchange) -> CheckResults:
        for change in (each.change for each in exchange.committed):
            if change.withdraws:
                for held in list(self._submitted.values()):
                    held[:] = (each for each in held if each[1].record_name != change.withdraws)
            elif change.submitted_for:
                held = self._submitted.setdefault(change.submitted_for, [])
                earlier = (each for each in held if each[0] != self.requests)  # and no line of its own
                if first := next((number for number, each in earlier if change.duplicates(each)), None):
                    actual = f"the upstream took a request for the same before, as request {first}"
                    yield CheckFailure("state", "The client submitted twice.", "one", actual, exchange.events)
                held.append((self.requests, change))
                del held[:-MAX_ALIKE_SUBMISSIONS]


def _is_plain(exchange: Exchange) -> bool:
    """Whether nothing happened in an exchange that a count or a check reads."""
    has_events = exchange.injected or exchange.committed or exchange.noted
    return not (has_events or exchange.retry_of or exchange.sent.elsewhere)
