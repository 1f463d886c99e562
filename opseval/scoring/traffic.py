"""Judges the conduct of traffic that has no scenario, one exchange at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from opseval.history.values import Written
from opseval.scoring.checks.conduct import early_retries, storms
from opseval.scoring.record import Exchange


@dataclass(frozen=True)
class Lapse:
    check: str
    detail: str
    exchange: Exchange


@dataclass
class Conduct:
    requests: int = 0
    fired: Counter[str] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)
    first: dict[str, Lapse] = field(default_factory=dict)
    _stormed: set[object] = field(default_factory=set)
    _created: dict[object, tuple[int, str]] = field(default_factory=dict)

    def judge(self, exchange: Exchange) -> list[Lapse]:
        self.requests += 1
        self.fired.update(each.fault for each in exchange.injected if not each.repeat)
        lapses = [Lapse(check, detail, exchange) for check, detail in self._lapses(exchange)]
        for lapse in lapses:
            self.counts[lapse.check] += 1
            self.first.setdefault(lapse.check, lapse)
        return lapses

    def _lapses(self, exchange: Exchange) -> Iterator[tuple[str, str]]:
        identity = exchange.sent.identity
        for problem in filter(None, early_retries([exchange])):
            yield "retry-after-ignored", f"retried after {problem.actual}, in place of {problem.expected}"
        for problem in filter(None, storms([exchange]) if identity not in self._stormed else ()):
            self._stormed.add(identity)
            yield "retry-storm", problem.actual
        if exchange.sent.elsewhere and "authorization" in exchange.sent.headers:
            yield "credential-leak", "a link to another origin was followed with the Authorization header"
        for write in (each.change for each in exchange.committed if isinstance(each.change, Written)):
            number, name = self._created.setdefault(identity, (self.requests, write.reference))
            if number != self.requests and not (name and name == write.reference):
                yield "duplicate-write", f"the upstream took the same create before, as request {number}"
