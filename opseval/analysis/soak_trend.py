"""What a soak's trials come to, over its own night and beside the nights before."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from math import ceil, isqrt

from opseval.analysis.rates import Tally
from opseval.core.cells import CLEAN
from opseval.core.results import Cause, RunResult, Soak, SoakCell, SoakNight, SoakSlice, TrialResult
from opseval.store.plans import SoakPlan

MAX_SLICES = 40
MAX_NIGHTS = 30


def faults_met(trial: TrialResult) -> list[str]:
    return [each.name for each in trial.faults if each.fired] if trial.faults else [CLEAN]


class SoakTrend:
    """Takes a soak's trials in order."""

    def __init__(self, trial_count: int) -> None:
        self.canaries = Counter[str]()
        self._slices: list[SoakSlice] = []
        self._size = ceil(trial_count / min(MAX_SLICES, max(1, isqrt(trial_count))))
        self._open, self._open_count, self._elapsed_seconds = Tally(by_cell=False), 0, 0.0
        self._met = Counter[tuple[str, str]]()
        self._passed = Counter[tuple[str, str]]()

    def add(self, trial: TrialResult, elapsed_seconds: float) -> None:
        if self._open_count >= self._size > 0:
            self._close()
        self._open.add(trial)
        self._open_count += 1
        self._elapsed_seconds = max(self._elapsed_seconds, elapsed_seconds)
        if trial.canary:
            self.canaries[trial.canary] += 1
        for fault in faults_met(trial) if trial.verdict != "error" else ():
            self._met[fault, trial.scenario] += 1
            self._passed[fault, trial.scenario] += trial.verdict == "pass"

    def summary(
        self, plan: SoakPlan, run_id: str, started: datetime, whole: Tally, previous: RunResult | None
    ) -> Soak:
        """Each soak hands the trend on to the next, so that pruning loses none of it."""
        if self._open_count:
            self._close()
        earlier = previous.soak.nights if previous and previous.soak else ()
        return Soak(
            seed=plan.seed,
            passed=whole.passes[True],
            canaries=self.canaries.total(),
            previous=previous.run if previous else None,
            slices=tuple(self._slices),
            nights=(*earlier, SoakNight(run=run_id, started=started, **dict(whole.stretch)))[-MAX_NIGHTS:],
            squares=tuple(
                SoakCell(fault=fault, scenario=scenario, met=met, passed=self._passed[fault, scenario])
                for (fault, scenario), met in sorted(self._met.items())
            ),
        )

    def _close(self) -> None:
        self._slices.append(
            SoakSlice(elapsed_seconds=round(self._elapsed_seconds, 3), **dict(self._open.stretch))
        )
        self._open, self._open_count = Tally(by_cell=False), 0


def new_first(causes: Sequence[Cause], previous: RunResult | None) -> tuple[Cause, ...]:
    if previous is None:
        return tuple(causes)
    known = {each.key for each in previous.failures}
    marked = (each.model_copy(update={"new": each.key not in known}) for each in causes)
    return tuple(sorted(marked, key=lambda each: not each.new))
