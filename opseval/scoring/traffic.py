"""Judges traffic that has no scenario, one exchange at a time."""

from collections import Counter
from dataclasses import dataclass, field, replace

from opseval.core.results import Finding
from opseval.core.values import Change
from opseval.scoring.check import Check, CheckFailure, CheckResults
from opseval.scoring.checks import CREDENTIAL_LEAK, RETRY_AFTER_IGNORED, RETRY_STORM
from opseval.scoring.conduct import early_retries, storms
from opseval.scoring.exchanges import Exchange
from opseval.scoring.score import finding_of

DUPLICATE_CREATE = "duplicate-write"
DUPLICATE_SUBMISSION = "duplicate-submission"
MAX_PLACES_NOTED = 50


@dataclass
class Conduct:
    """What a stream of exchanges has shown so far."""

    requests: int = 0
    fired: Counter[str] = field(default_factory=Counter)  # by fault
    counts: Counter[str] = field(default_factory=Counter)  # by check
    first: dict[str, tuple[Finding, Exchange]] = field(default_factory=dict)  # by check
    noted: dict[str, str] = field(default_factory=dict)  # the first text for each place
    _submitted: dict[object, list[tuple[int, Change]]] = field(default_factory=dict)  # each with its request
    _stormed: set[object] = field(default_factory=set)
    _created: dict[object, tuple[int, str]] = field(default_factory=dict)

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
        if exchange.sent.identity not in self._stormed:
            for failure in storms([exchange]):
                self._stormed.add(exchange.sent.identity)
                yield failure

    def _leaks(self, exchange: Exchange) -> CheckResults:
        if exchange.sent.elsewhere and "authorization" in exchange.sent.headers:
            message = "The client sent a credential to another origin."
            actual = "a link to another origin was followed with the Authorization header"
            yield CheckFailure("navigation", message, "no credential", actual, exchange.events)

    def _duplicates(self, exchange: Exchange) -> CheckResults:
        changes = (each.change for each in exchange.committed)
        for name in (each.record_name for each in changes if not (each.submitted_for or each.withdraws)):
            number, first_name = self._created.setdefault(exchange.sent.identity, (self.requests, name))
            if number != self.requests and not (name and name == first_name):
                actual = f"the upstream took the same create before, as request {number}"
                yield CheckFailure(
                    "state", "The client created a thing twice.", "one", actual, exchange.events
                )

    def _duplicate_submissions(self, exchange: Exchange) -> CheckResults:
        for change in (each.change for each in exchange.committed):
            if change.withdraws:
                for held in self._submitted.values():
                    held[:] = (each for each in held if each[1].record_name != change.withdraws)
            elif change.submitted_for:
                held = self._submitted.setdefault(change.submitted_for, [])
                earlier = (each for each in held if each[0] != self.requests)  # and no line of its own
                if first := next((number for number, each in earlier if change.duplicates(each)), None):
                    actual = f"the upstream took a request for the same before, as request {first}"
                    yield CheckFailure("state", "The client submitted twice.", "one", actual, exchange.events)
                held.append((self.requests, change))
