"""What a soak's trials come to, over its own running time and beside the soaks before."""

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
    """Returns the names of the faults that fired, or the clean set's name if the trial had none."""
    return [each.name for each in trial.faults if each.fired] if trial.faults else [CLEAN]


class SoakTrend:
    """A soak's results, slice by slice. It takes the trials in order."""

    def __init__(self, trial_count: int) -> None:
        self.canaries = Counter[str]()
        self._slices: list[SoakSlice] = []
        self._size = ceil(trial_count / min(MAX_SLICES, max(1, isqrt(trial_count))))
        self._open = Tally(by_cell=False)  # of the slice that is being filled
        self._open_count = 0
        self._elapsed_seconds = 0.0
        self._met = Counter[tuple[str, str]]()
        self._passed = Counter[tuple[str, str]]()
        self._waived = Counter[tuple[str, str]]()

    def add(self, trial: TrialResult, elapsed_seconds: float, *, is_waived: bool = False) -> None:
        if self._open_count >= self._size > 0:
            self._close_slice()
        self._open.add(trial)
        self._open_count += 1
        self._elapsed_seconds = max(self._elapsed_seconds, elapsed_seconds)
        if trial.canary:
            self.canaries[trial.canary] += 1
        if trial.verdict == "error":
            return
        for fault in faults_met(trial):
            self._met[fault, trial.scenario] += 1
            self._waived[fault, trial.scenario] += is_waived
            if trial.verdict == "pass":
                self._passed[fault, trial.scenario] += 1

    def summary(
        self, plan: SoakPlan, run_id: str, started: datetime, whole: Tally, previous: RunResult | None
    ) -> Soak:
        """Returns the soak's figures. They include the earlier soaks', so that pruning loses no trend."""
        if self._open_count:
            self._close_slice()
        earlier = previous.soak.nights if previous and previous.soak else ()
        return Soak(
            seed=plan.seed,
            passed=whole.passes[True],
            canaries=self.canaries.total(),
            previous=previous.run if previous else None,
            slices=tuple(self._slices),
            nights=(*earlier, SoakNight(run=run_id, started=started, **dict(whole.period)))[-MAX_NIGHTS:],
            squares=tuple(
                SoakCell(
                    fault=key[0], scenario=key[1], met=met, passed=self._passed[key], waived=self._waived[key]
                )
                for key, met in sorted(self._met.items())
            ),
        )

    def _close_slice(self) -> None:
        self._slices.append(
            SoakSlice(elapsed_seconds=round(self._elapsed_seconds, 3), **dict(self._open.period))
        )
        self._open = Tally(by_cell=False)
        self._open_count = 0


def new_first(causes: Sequence[Cause], previous: RunResult | None) -> tuple[Cause, ...]:
    """Returns the causes, with those that the previous soak lacked marked as new and put first."""
    if previous is None:
        return tuple(causes)
    known = {each.key for each in previous.failures}
    marked = (each.model_copy(update={"new": each.key not in known}) for each in causes)
    return tuple(sorted(marked, key=lambda each: not each.new))
