"""What many trials come to: rates, cells and causes. They keep counts, and no trials."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from opseval.analysis.statistics import estimate, pass_k, percentile
from opseval.core.cells import Cell, cell_of
from opseval.core.results import AXES, Axis, Cause, Estimate, PassK, Rates, SoakPeriod, TrialResult

KS = (1, 2, 3, 5, 10)
MEASURES = ("agent_seconds", "wall_seconds", "tokens", "usd")


class Tally:
    """Counts of trials' passes, scores and usage. It passes over `error` trials.

    A soak turns `by_cell` off, since its cells are too many to count, and too small to judge.
    """

    def __init__(self, trials: Iterable[TrialResult] = (), *, by_cell: bool = True) -> None:
        self.passes = Counter[float]()
        self.scores: dict[Axis, Counter[float]] = {axis: Counter() for axis in AXES}
        self.usage = {name: Counter[float]() for name in MEASURES}
        self.cells: dict[Cell, Counter[str]] = defaultdict(Counter)  # of verdicts
        self.by_cell = by_cell
        for trial in trials:
            self.add(trial)

    def __len__(self) -> int:
        return self.passes.total()

    def add(self, trial: TrialResult) -> None:
        if trial.verdict == "error":
            return
        self.passes[trial.verdict == "pass"] += 1
        for axis, score in trial.axes.items():
            if score is not None:
                self.scores[axis][score] += 1
        for name, counts in self.usage.items():
            if (value := getattr(trial.usage, name)) is not None:
                counts[value] += 1
        if self.by_cell:
            self.cells[cell_of(trial)][trial.verdict] += 1

    @property
    def axes(self) -> dict[Axis, Estimate]:
        return {axis: estimate(counts) for axis, counts in self.scores.items()}

    @property
    def rates(self) -> Rates:
        cells = [(each["pass"], each.total()) for each in self.cells.values()]
        enough = {k: [cell for cell in cells if cell[1] >= k] for k in KS}
        return Rates(
            passed=estimate(self.passes),
            pass_k=tuple(
                PassK(k=k, score=pass_k(some, k), cells=len(some)) for k, some in enough.items() if some
            ),
            axes=self.axes,
        )

    @property
    def period(self) -> SoakPeriod:
        """The counts as one period of a soak."""
        p50, p95 = (percentile(self.usage["wall_seconds"], each) if self else None for each in (0.5, 0.95))
        return SoakPeriod(
            trials=len(self),
            passed=estimate(self.passes).score,
            axes={axis: each.score for axis, each in self.axes.items()},
            p50_seconds=p50,
            p95_seconds=p95,
        )


class Causes:
    """The causes of failed trials. Each trial counts once, by its main finding."""

    def __init__(self, trials: Iterable[TrialResult] = ()) -> None:
        self.firsts: dict[tuple[str, str | None, str | None], TrialResult] = {}
        self._counts = Counter[object]()
        self._waived = Counter[object]()
        self._harmful: set[object] = set()
        for trial in trials:
            self.add(trial)

    def add(self, trial: TrialResult, *, is_waived: bool = False) -> None:
        if trial.verdict == "fail" and (finding := trial.main_finding):
            self.firsts.setdefault(finding.cause, trial)
            self._counts[finding.cause] += 1
            self._waived[finding.cause] += is_waived
            if finding.axis == "safety":
                self._harmful.add(finding.cause)

    @property
    def ranked(self) -> tuple[Cause, ...]:
        """The causes, with the harmful ones first, and then the commonest."""
        return tuple(
            Cause(
                check=key[0],
                operation=key[1],
                fault=key[2],
                count=self._counts[key],
                trial=self.firsts[key].id,
                replay=self.firsts[key].replay,
                waived=self._waived[key],
            )
            for key in sorted(self.firsts, key=lambda each: (each not in self._harmful, -self._counts[each]))
        )
