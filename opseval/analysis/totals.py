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
    """The counts, causes and remarks of a run's trials so far."""

    def __init__(self, waivers: WaiverFilter, trend: SoakTrend | None) -> None:
        self.trend = trend
        self.all = Tally(by_cell=not trend)
        self.clean = Tally(by_cell=not trend)
        self.faulted = Tally(by_cell=not trend)
        self.as_judged = Tally(by_cell=not trend)  # after waivers
        self.causes = Causes()
        self.errors: dict[str | None, TrialResult] = {}  # the first with each message
        self.count = 0
        self.fired: set[str] = set()
        self.trials: list[TrialResult] = []  # a soak keeps none
        self.judged_trials: list[TrialResult] = []  # the same trials, after waivers
        self.reruns = 0
        self._late_requests = 0
        self._tokens = 0
        self._is_measured = False  # whether the tokens come from a model behind the proxy
        self.usd: float | None = None
        self._waivers = waivers
        self._excused = Counter[str]()
        self._rerun_errors = Counter[str]()
        self._not_judged = Counter[str]()  # trials, by the kind of place

    def add(self, trial: TrialResult, elapsed_seconds: float) -> None:
        judged = self._waivers(trial)
        self.count += 1
        self.all.add(trial)
        if set_name(trial.fault_set) == CLEAN:
            self.clean.add(trial)
        else:
            self.faulted.add(trial)
        self.as_judged.add(judged)
        self.causes.add(trial, is_waived=judged is not trial)
        if self.trend:
            self.trend.add(trial, elapsed_seconds, is_waived=judged is not trial)
        else:
            self.trials.append(trial)
            self.judged_trials.append(judged)
        if trial.verdict == "error" and len(self.errors) < MAX_ERRORS_KEPT:
            self.errors.setdefault(trial.error, trial)
        self.fired.update(each.name for each in trial.faults if each.fired)
        self._add_not_judged(trial)
        self._add_usage(trial)

    def _add_not_judged(self, trial: TrialResult) -> None:
        # A failed trial implies nothing of what it wrote, so only a pass's entries are news.
        entries = (each for each in trial.not_judged if trial.verdict == "pass" or each == NO_LOG)
        for place in dict.fromkeys(map(place_of, entries)):
            if place in self._not_judged or len(self._not_judged) < MAX_PLACES_KEPT:
                self._not_judged[place] += 1

    def _add_usage(self, trial: TrialResult) -> None:
        usage = trial.usage
        self._late_requests += usage.late_requests
        self._tokens += usage.tokens or 0
        self._is_measured |= bool(usage.model_calls)
        if trial.earlier:
            self.reruns += trial.earlier.tries
            for error in trial.earlier.errors:
                if error in self._rerun_errors or len(self._rerun_errors) < MAX_ERRORS_KEPT:
                    self._rerun_errors[error] += 1
        if usage.usd is not None or trial.earlier or trial.excused:
            tries = trial.all_tries
            self._excused.update(tries.excused)
            if usage.usd is not None or tries.usd:
                self.usd = (self.usd or 0) + tries.usd

    @property
    def waived(self) -> list[str]:
        """The ids of the trials that pass only by a waiver."""
        pairs = zip(self.trials, self.judged_trials, strict=True)
        return [trial.id for trial, judged in pairs if judged is not trial]

    def remarks(self) -> Iterator[str]:
        """Yields the run's notes on waivers, on what was not judged, on reruns and on cost."""
        yield from self._waivers.notes
        if NO_LOG in self._not_judged:
            yield f"Not judged: {NO_LOG}, since no log was captured."
        if places := [each for each in self._not_judged.most_common() if each[0] != NO_LOG]:
            named = [
                f"{place} in {counted(count, 'passed trial')}" for place, count in places[:MAX_PLACES_NAMED]
            ]
            more = ", and more" if len(places) > MAX_PLACES_NAMED else ""
            yield f"Not judged, since no rule can tell whether it is true: {', '.join(named)}{more}."
        common = self._rerun_errors.most_common(MAX_PLACES_NAMED)
        for error, count in common:
            yield f"{counted(count, 'rerun')} followed this error: {error.rstrip('.')}."
        if others := self.reruns - sum(count for _, count in common):
            which = "another error" if common else "an error, a lost worker or opseval's own lag"
            yield f"{counted(others, 'rerun')} followed {which}."
        if self._excused:
            excused = ", ".join(f"{check} {count:,}" for check, count in self._excused.most_common())
            yield f"Tries that opseval's lag spoiled had these findings, which don't count: {excused}."
        if late := self._late_requests:
            yield f"{counted(late, 'request')} about an earlier trial came late, and counted in none."
        spent = []
        if self._tokens:
            spent.append(counted(self._tokens, "token"))
        if self.usd:
            spent.append(f"${self.usd:,.2f}")
        if spent:
            source = "The model's replies came to" if self._is_measured else "The agent reported"
            yield f"{source} {' and '.join(spent)}."
