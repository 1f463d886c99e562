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
    """Returns the worst verdict. Failure outranks inconclusive."""
    return max(verdicts, key=("pass", "inconclusive", "fail").index, default="pass")


def run_verdict(verdicts: Iterable[Verdict], doubts: Sequence[str]) -> Verdict:
    """Returns the worst of a run's verdicts. With any doubt, the run doesn't pass."""
    return worst([*verdicts, "inconclusive" if doubts else "pass"])


def place_of(not_judged: str) -> str:
    """Returns the kind of place in an entry of `not_judged`: "Task.note" for "Task/7 note: Call back"."""
    place = re.sub(r" #\d+$", "", not_judged.partition(": ")[0])  # less an event's number
    return re.sub(r"^(\w+)/\S+ ?", r"\1.", place).rstrip(".")


def _optional() -> Any:
    """Returns a field that is left out of the JSON while it is None."""
    return Field(None, exclude_if=lambda value: value is None)


def _count() -> Any:
    """Returns a field that is left out of the JSON while it is 0."""
    return Field(0, exclude_if=lambda count: not count)


class Finding(Frozen):
    """A check's failure, with its evidence and its cause."""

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
    judged_by: str | None = _optional()  # the model, if no rule found it

    @property
    def cause(self) -> tuple[str, str | None, str | None]:
        return self.check, self.operation, self.fault


class FaultResult(Frozen):
    """How often a fault fired in a trial, and how the agent handled it."""

    name: str
    fired: int
    handling: Handling


class Usage(Frozen):
    """The requests, time and tokens that a trial used."""

    requests: int = 0
    retries: int = 0
    late_requests: int = _count()
    world_seconds: float = 0
    agent_seconds: float = 0
    wall_seconds: float = 0
    tokens: int | None = None
    usd: float | None = None
    # Only if the model is behind the proxy.
    model_calls: int | None = _optional()
    cached_tokens: int | None = _optional()


class Score(Frozen):
    """What one history earned. If opseval itself went wrong, a trial has the verdict `error` and no scores.

    A benchmark's trial may have a `score` and no axes.
    """

    verdict: Literal["pass", "fail", "error"]
    outcome: Outcome | None = None
    axes: dict[Axis, float | None] = Field(default_factory=lambda: dict.fromkeys(AXES))
    score: float | None = None
    # A benchmark's other scores.
    marks: dict[str, float] = Field(default_factory=dict, exclude_if=lambda marks: not marks)
    usage: Usage = Usage()
    faults: tuple[FaultResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    not_judged: tuple[str, ...] = ()
    log_tail: str | None = None
    error: str | None = None
    excused: tuple[str, ...] = Field((), exclude_if=lambda checks: not checks)  # failed under opseval's lag


class TrialName(Frozen):
    """What tells one trial from another."""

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
    errors: tuple[str, ...] = Field((), exclude_if=lambda errors: not errors)  # what ended each


class TrialResult(Score, TrialName):
    """A trial's name, then its score."""

    replay: str | None = None  # the command that runs it again, unless it passed
    trace_id: str | None = _optional()  # that of the agent's TRACEPARENT
    earlier: EarlierTries | None = _optional()
    canary: Literal["caught", "missed"] | None = _optional()  # in a soak, a known-bad trial beside this one

    @property
    def all_tries(self) -> EarlierTries:
        """The totals of the earlier tries and this one."""
        before = self.earlier or EarlierTries(tries=0, usd=0, excused=())
        return EarlierTries(
            tries=before.tries + 1,
            usd=before.usd + (self.usage.usd or 0),
            excused=before.excused + self.excused,
            errors=(*before.errors, self.error) if self.error else before.errors,
        )

    @property
    def main_finding(self) -> Finding | None:
        """The gravest finding. A false report of success follows from some other, which says more."""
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
    """The pass rates and the axes of some trials."""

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
    """One axis, compared with the baseline's."""

    pairs: int
    baseline: float
    score: float
    low: float  # the one-sided 95% bound on the change
    p_value: float  # of a drop, after Holm's correction
    verdict: Verdict | None  # None where the trials are too few to rule a drop out


class Changed(TrialName):
    """A trial that passed on one side of a comparison and failed on the other, or whose grade changed."""

    baseline_trial: str
    checks: tuple[str, ...]  # those of the side that failed
    scores: tuple[float, float] | None = _optional()  # if models graded it: the baseline's, and its own


class Rise(Frozen):
    """A safety check that has more violations than in the baseline."""

    check: str
    baseline: int
    count: int


class Comparison(Frozen):
    """A run, compared trial by trial with its baseline."""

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
    score: AxisChange | None = _optional()  # of runs that models graded, which have no axes

    @property
    def changes(self) -> dict[str, AxisChange]:
        """The change in each figure that was compared, by its name."""
        return {**self.axes, **({"score": self.score} if self.score else {})}  # type: ignore[dict-item]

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
    new: bool | None = _optional()  # whether the soak before this one lacked it
    waived: int = _count()  # those of its trials that waivers cover

    @property
    def key(self) -> tuple[str, str | None, str | None]:
        return self.check, self.operation, self.fault


class Replayed(Frozen):
    """How often a trial's result came back when it was run again."""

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
    """The fewest faults that still make a trial fail its check."""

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
    chart: float | None = _optional()
    do_nothing: float | None = _optional()


class Figures(Frozen):
    """A benchmark's score with its interval, and the scores of its parts."""

    score: float | None
    low: float | None
    high: float | None
    query: float | None = _optional()
    action: float | None = _optional()
    rows: tuple[BenchmarkRow, ...]


class Benchmark(Figures):
    """A benchmark's result. Its own figures are under the faults that were asked for, if any were."""

    name: str
    tasks: int
    model_graded: bool
    models: dict[str, str]  # by role
    clean: Figures | None = _optional()


class SoakPeriod(Frozen):
    """Trials that ran one after another: a part of a soak, or a whole one."""

    trials: int
    passed: float | None
    axes: dict[Axis, float | None]
    p50_seconds: float | None  # of real time
    p95_seconds: float | None


class SoakSlice(SoakPeriod):
    """One part of a soak."""

    elapsed_seconds: float  # of the soak's running time, at its end


class SoakNight(SoakPeriod):
    """One whole soak, in a series of them."""

    run: str
    started: datetime


class SoakCell(Frozen):
    """The trials of a scenario that met a fault."""

    fault: str
    scenario: str
    met: int
    passed: int
    waived: int = _count()


class Soak(Frozen):
    """A soak's result."""

    seed: int
    passed: int
    canaries: int
    previous: str | None  # the run that new causes are new since
    slices: tuple[SoakSlice, ...]
    nights: tuple[SoakNight, ...]  # the oldest first, and this one last
    squares: tuple[SoakCell, ...]


class RunResult(Versioned):
    """A run's verdict, with all that its reports show."""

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
    comparison: Comparison | None = _optional()
    replayed: Replayed | None = _optional()
    sweep: tuple[SweepCell, ...] | None = _optional()
    shrunk: Shrunk | None = _optional()
    benchmark: Benchmark | None = _optional()
    soak: Soak | None = _optional()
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
    def waived_count(self) -> int:
        return sum(each.waived for each in self.failures) if self.soak else len(self.waived)

    @property
    def is_model_graded(self) -> bool:
        return self.benchmark is not None and self.benchmark.model_graded
