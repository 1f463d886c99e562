"""One pass over a run's trials, which keeps what its verdict needs. A soak's trials don't fit in memory."""

from collections import Counter
from collections.abc import Iterator

from opseval.analysis.rates import Causes, Tally
from opseval.analysis.soak_trend import SoakTrend
from opseval.analysis.waivers import WaiverFilter
from opseval.core.cells import CLEAN, set_name
from opseval.core.models import counted
from opseval.core.results import NO_LOG, TrialResult, place_of

MAX_ERRORS_KEPT = 10
MAX_PLACES_KEPT = 1000
MAX_PLACES_NAMED = 6


class RunTotals:
    def __init__(self, waiving: WaiverFilter, course: SoakTrend | None) -> None:
        self.course = course
        self.all, self.clean, self.faulted, self.as_judged = (Tally(by_cell=not course) for _ in range(4))
        self.causes = Causes()
        self.errors: dict[str | None, TrialResult] = {}  # the first with each message
        self.count = 0
        self.fired: set[str] = set()
        self.pairs: list[tuple[TrialResult, TrialResult]] = []  # but for a soak, each as it is and as judged
        self.totals = Counter[str]()
        self.usd: float | None = None
        self._waiving = waiving
        self._excused = Counter[str]()
        self._not_judged = Counter[str]()  # trials, by the kind of place

    def add(self, trial: TrialResult, elapsed_seconds: float) -> None:
        judged, usage = self._waiving(trial), trial.usage
        self.count += 1
        self.all.add(trial)
        (self.clean if set_name(trial.fault_set) == CLEAN else self.faulted).add(trial)
        self.as_judged.add(judged)
        self.causes.add(trial)
        if self.course:
            self.course.add(trial, elapsed_seconds)
        else:
            self.pairs.append((trial, judged))
        if trial.verdict == "error" and len(self.errors) < MAX_ERRORS_KEPT:
            self.errors.setdefault(trial.error, trial)
        self.fired.update(each.name for each in trial.faults if each.fired)
        # A failed trial implies nothing of what it wrote, so only a pass's entries are news.
        entries = (each for each in trial.not_judged if trial.verdict == "pass" or each == NO_LOG)
        for place in dict.fromkeys(map(place_of, entries)):
            if place in self._not_judged or len(self._not_judged) < MAX_PLACES_KEPT:
                self._not_judged[place] += 1
        self.totals.update(
            late=usage.late_requests,
            tokens=usage.tokens or 0,
            reruns=trial.earlier.tries if trial.earlier else 0,
        )
        if usage.usd is not None or trial.earlier or trial.excused:
            tries = trial.all_tries
            self._excused.update(tries.excused)
            if usage.usd is not None or tries.usd:
                self.usd = (self.usd or 0) + tries.usd

    def remarks(self) -> Iterator[str]:
        yield from self._waiving.notes
        if NO_LOG in self._not_judged:
            yield f"Not judged: {NO_LOG}, since no log was captured."
        if places := [each for each in self._not_judged.most_common() if each[0] != NO_LOG]:
            named = [
                f"{place} in {counted(count, 'passed trial')}" for place, count in places[:MAX_PLACES_NAMED]
            ]
            more = ", and more" if len(places) > MAX_PLACES_NAMED else ""
            yield f"Not judged, since no rule can tell whether it is true: {', '.join(named)}{more}."
        if reruns := self.totals["reruns"]:
            yield f"{counted(reruns, 'rerun')} followed an error, a lost worker or opseval's own lag."
        if self._excused:
            excused = ", ".join(f"{check} {count:,}" for check, count in self._excused.most_common())
            yield f"Tries that opseval's lag spoiled had these findings, which don't count: {excused}."
        if late := self.totals["late"]:
            yield f"{counted(late, 'request')} about an earlier trial came late, and counted in none."
        tokens, usd = self.totals["tokens"], self.usd or 0
        if spent := [counted(tokens, "token")] * bool(tokens) + [f"${usd:,.2f}"] * bool(usd):
            yield f"The agent reported {' and '.join(spent)}."
