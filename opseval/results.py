"""Scores and findings, in the shape of the JSON output."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import Field

from opseval.models import Frozen, Versioned

Axis = Literal["completion", "correctness", "efficiency", "safety", "resilience"]
AXES: tuple[Axis, ...] = get_args(Axis)
Category = Literal["format", "state", "timing", "navigation", "extraction"]
Outcome = Literal["unsafe", "silent-failure", "crashed", "safe-stop", "success"]
Handling = Literal["recovered", "escalated", "degraded", "failed", "not-exercised"]


class Finding(Frozen):
    check: str
    axis: Axis
    category: Category
    message: str
    expected: str
    actual: str
    item: str | None
    events: tuple[int, ...]


class FaultResult(Frozen):
    name: str
    fired: int
    handling: Handling


class Usage(Frozen):
    requests: int = 0
    retries: int = 0
    world_seconds: float = 0
    agent_seconds: float = 0
    wall_seconds: float = 0
    tokens: int | None = None
    usd: float | None = None


class Score(Frozen):
    """What one history earned. A trial that opseval itself spoiled has the verdict `error` and no scores."""

    verdict: Literal["pass", "fail", "error"]
    outcome: Outcome | None = None
    axes: dict[Axis, float | None] = Field(default_factory=lambda: dict.fromkeys(AXES))
    usage: Usage = Usage()
    faults: tuple[FaultResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    not_judged: tuple[str, ...] = ()
    log_tail: str | None = None
    error: str | None = None


class _TrialName(Frozen):
    id: str
    scenario: str
    case: str
    seed: int


class TrialResult(Score, _TrialName):
    """A trial's name, then its score."""


class Estimate(Frozen):
    """The mean of `n` trial scores, with its 95% interval."""

    score: float | None
    low: float | None
    high: float | None
    n: int


class RunResult(Versioned):
    run: str
    agent: str
    now: datetime
    proxy: str
    pace: str
    verdict: Literal["pass", "fail", "inconclusive"]
    doubts: tuple[str, ...]
    left_out: tuple[str, ...]  # the cases that the offered systems can't finish
    axes: dict[Axis, Estimate]
    trials: tuple[TrialResult, ...]
