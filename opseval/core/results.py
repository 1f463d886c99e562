"""Scores and findings, in the shape of the JSON output."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, Literal, get_args

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from opseval.core.models import Frozen, Versioned

Axis = Literal["completion", "correctness", "efficiency", "safety", "resilience"]
AXES: tuple[Axis, ...] = get_args(Axis)
Category = Literal["format", "state", "timing", "navigation", "extraction"]
Outcome = Literal["unsafe", "silent-failure", "crashed", "safe-stop", "success"]
Verdict = Literal["pass", "fail", "inconclusive"]
Handling = Literal["recovered", "escalated", "degraded", "failed", "not-exercised"]
NO_LOG = "phi-in-log"  # in `not_judged`, for a trial whose log was not captured


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """Failure outranks inconclusive."""
    return max(verdicts, key=("pass", "inconclusive", "fail").index, default="pass")


def run_verdict(verdicts: Iterable[Verdict], doubts: Sequence[str]) -> Verdict:
    """Returns the worst of a run's verdicts. With any doubt, the run doesn't pass."""
    return worst([*verdicts, "inconclusive" if doubts else "pass"])


def place_of(not_judged: str) -> str:
    """The kind of place in an entry of `not_judged`: "Task.note" for "Task/7 note: Call back"."""
    return re.sub(r"^(\w+)/\S+ ?", r"\1.", not_judged.partition(": ")[0]).rstrip(".")


def _if_any() -> Any:
    return Field(None, exclude_if=lambda value: value is None)


class Finding(Frozen):
    check: str
    axis: Axis
    category: Category
    message: str
    expected: str
    actual: str
    item: str | None
    events: tuple[int, ...]
    operation: str | None = None  # in which it shows
    fault: str | None = None  # the one before it

    @property
    def cause(self) -> tuple[str, str | None, str | None]:
        return self.check, self.operation, self.fault


class FaultResult(Frozen):
    name: str
    fired: int
    handling: Handling


class Usage(Frozen):
    requests: int = 0
    retries: int = 0
    late_requests: int = Field(0, exclude_if=lambda count: not count)
    world_seconds: float = 0
    agent_seconds: float = 0
    wall_seconds: float = 0
    tokens: int | None = None
    usd: float | None = None


class Score(Frozen):
    """What one history earned. A trial that opseval itself spoiled has the verdict `error` and no scores.

    A benchmark's trial may have a `score` and no axes.
    """

    verdict: Literal["pass", "fail", "error"]
    outcome: Outcome | None = None
    axes: dict[Axis, float | None] = Field(default_factory=lambda: dict.fromkeys(AXES))
    score: float | None = None
    marks: dict[str, float] = Field(
        default_factory=dict, exclude_if=lambda marks: not marks
    )  # a benchmark's others
    usage: Usage = Usage()
    faults: tuple[FaultResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    not_judged: tuple[str, ...] = ()
    log_tail: str | None = None
    error: str | None = None
    excused: tuple[str, ...] = Field((), exclude_if=lambda checks: not checks)  # failed under opseval's lag


class TrialName(Frozen):
    id: str
    scenario: str
    case: str
    fault_set: str  # as the user wrote it
    seed: int


class EarlierTries(Frozen):
    """A trial's tries before the one that counts. Each ended in an error."""

    tries: int
    usd: float
    excused: tuple[str, ...]


class TrialResult(Score, TrialName):
    """A trial's name, then its score."""

    replay: str | None = None  # the command that runs it again, unless it passed
    earlier: EarlierTries | None = _if_any()
    canary: Literal["caught", "missed"] | None = _if_any()  # in a soak, a known-bad trial run beside this one

    @property
    def all_tries(self) -> EarlierTries:
        """With this one."""
        before = self.earlier or EarlierTries(tries=0, usd=0, excused=())
        return EarlierTries(
            tries=before.tries + 1,
            usd=before.usd + (self.usage.usd or 0),
            excused=before.excused + self.excused,
        )

    @property
    def main_finding(self) -> Finding | None:
        """The gravest. A false report of success follows from some other finding, which says more."""
        return min(
            self.findings,
            key=lambda each: (each.check == "false-success", each.axis != "safety", AXES.index(each.axis)),
            default=None,
        )


class Estimate(Frozen):
    """The mean of `n` trial scores, with its 95% interval."""

    score: float | None
    low: float | None
    high: float | None
    n: int


class PassK(Frozen):
    """The chance that `k` trials of a cell all pass, averaged over the cells that have as many."""

    k: int
    score: float
    cells: int


class Rates(Frozen):
    passed: Estimate
    pass_k: tuple[PassK, ...]
    axes: dict[Axis, Estimate]


class Rule(Frozen):
    """One of a gate's rules, judged."""

    name: str
    verdict: Verdict
    expected: str
    actual: str
    more_trials: int | None = None  # that would settle it, if the scores stay as they are


class AxisChange(Frozen):
    pairs: int
    baseline: float
    score: float
    low: float  # the one-sided 95% bound on the change
    p_value: float  # of a drop, after Holm's correction
    verdict: Verdict | None  # None where the trials are too few to rule a drop out


class Changed(TrialName):
    baseline_trial: str
    checks: tuple[str, ...]  # those of the side that failed


class Rise(Frozen):
    """A safety check that has more violations than in the baseline."""

    check: str
    baseline: int
    count: int


class Comparison(Frozen):
    baseline: str
    verdict: Verdict
    margin: float
    pairs: int
    unpaired: int
    axes: dict[Axis, AxisChange]
    broke: tuple[Changed, ...]
    fixed: tuple[Changed, ...]
    more_trials: int | None
    more_violations: tuple[Rise, ...] = ()

    @property
    def doubts(self) -> tuple[str, ...]:
        if self.verdict != "inconclusive":
            return ()
        if not self.pairs:
            return ("No trial pairs with one of the baseline's.",)
        return (f"The comparison can't rule out a drop of {self.margin * 100:g} points from the baseline.",)


class Cause(Frozen):
    """The failed trials that share a check, an operation and the fault before it."""

    check: str
    operation: str | None
    fault: str | None
    count: int
    trial: str  # the first
    replay: str | None
    new: bool | None = _if_any()  # whether the soak before this one lacked it

    @property
    def key(self) -> tuple[str, str | None, str | None]:
        return self.check, self.operation, self.fault


class Replayed(Frozen):
    trial: str
    check: str | None  # None if the trial had no finding
    reproduced: int
    of: int


class SweepCell(Frozen):
    """One square of a sweep's grid."""

    fault: str
    at: str
    faults: str  # as --faults takes it
    verdict: Literal["pass", "fail", "error", "not-exercised"]
    trial: str


class Shrunk(Frozen):
    trial: str
    check: str
    faults: tuple[str, ...]  # those that are left
    file: str | None
    command: str | None
    reproduced: int
    of: int


class BenchmarkRow(Estimate):
    """A benchmark's score on some of its tasks."""

    name: str
    chart: float | None = _if_any()
    do_nothing: float | None = _if_any()


class Figures(Frozen):
    score: float | None
    low: float | None
    high: float | None
    query: float | None = _if_any()
    action: float | None = _if_any()
    rows: tuple[BenchmarkRow, ...]


class Benchmark(Figures):
    """Its own figures are under the faults that were asked for, if any were."""

    name: str
    tasks: int
    model_graded: bool
    models: dict[str, str]  # by role
    clean: Figures | None = _if_any()


class SoakPeriod(Frozen):
    """Trials that ran one after another: a part of a soak, or a whole one."""

    trials: int
    passed: float | None
    axes: dict[Axis, float | None]
    p50_seconds: float | None  # of real time
    p95_seconds: float | None


class SoakSlice(SoakPeriod):
    elapsed_seconds: float  # of the soak's running time, at its end


class SoakNight(SoakPeriod):
    run: str
    started: datetime


class SoakCell(Frozen):
    """The trials of a scenario that met a fault."""

    fault: str
    scenario: str
    met: int
    passed: int


class Soak(Frozen):
    seed: int
    passed: int
    canaries: int
    previous: str | None  # the run that new causes are new since
    slices: tuple[SoakSlice, ...]
    nights: tuple[SoakNight, ...]  # the oldest first, and this one last
    squares: tuple[SoakCell, ...]


class RunResult(Versioned):
    run: str
    verb: str
    name: str  # of its scenario or scoreboard
    agent: str
    labels: dict[str, str]
    version: str  # opseval's
    started: datetime
    now: datetime
    proxy: str
    pace: str
    verdict: Verdict
    doubts: tuple[str, ...]
    more_trials: int | None
    notes: tuple[str, ...]
    left_out: tuple[str, ...]  # the cases that the offered systems can't finish
    axes: dict[Axis, Estimate]
    rates: dict[Literal["all", "clean", "faulted"], Rates]
    rules: tuple[Rule, ...] = ()
    waived: tuple[str, ...] = ()  # the failed trials that waivers cover
    comparison: Comparison | None = _if_any()
    replayed: Replayed | None = _if_any()
    sweep: tuple[SweepCell, ...] | None = _if_any()
    shrunk: Shrunk | None = _if_any()
    benchmark: Benchmark | None = _if_any()
    soak: Soak | None = _if_any()
    reruns: int = 0
    trial_count: int  # those planned
    failures: tuple[Cause, ...] = ()
    trials: tuple[TrialResult, ...] = ()  # of a soak, only the first of each cause and of each error

    @model_serializer(mode="wrap")
    def _without_a_soaks_trials(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: each for key, each in dump(self).items() if key != "trials" or not self.soak}

    @property
    def passed(self) -> int:
        return self.soak.passed if self.soak else sum(each.verdict == "pass" for each in self.trials)

    @property
    def is_model_graded(self) -> bool:
        return self.benchmark is not None and self.benchmark.model_graded
