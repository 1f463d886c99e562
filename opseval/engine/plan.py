"""Which trials to run, and how."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from opseval.agents.base import Agent
from opseval.agents.providers.base import Spending
from opseval.core.cells import CLEAN, Cell, set_name
from opseval.core.config import Listen, load_config
from opseval.core.errors import UsageError, choose
from opseval.core.models import split_names
from opseval.core.results import Score
from opseval.faults.catalogue import parse_set
from opseval.faults.fault import Fault
from opseval.proxy.profile import Profile
from opseval.workflows.scenario import Scenario, ScenarioSource

BUILT_IN_CONCURRENCY = 16
MAX_TRIALS = 100_000
YEARS = range(1990, 2200)

Wire = Literal["socket", "memory"]


@dataclass(frozen=True)
class PlannedTrial:
    scenario: Scenario
    case: str
    fault_set: str  # as the user wrote it
    faults: tuple[Fault, ...]
    seed: int

    @property
    def cell(self) -> Cell:
        return self.scenario.name, self.case, set_name(self.fault_set)

    @property
    def source(self) -> ScenarioSource:
        return self.scenario.source


@dataclass(frozen=True)
class GradedCase:
    """A case that models play and grade. It has no world, no faults and no axes."""

    benchmark: str
    source: ScenarioSource
    case: str
    seed: int
    grade: Callable[[Spending, Callable[[str], None]], Awaitable[Score]]  # given a way to keep the transcript
    fault_set: str = CLEAN
    faults: tuple[Fault, ...] = ()

    @property
    def cell(self) -> Cell:
        return self.benchmark, self.case, CLEAN


Planned = PlannedTrial | GradedCase


@dataclass(frozen=True)
class Conditions:
    """What the trials of a run share."""

    now: datetime
    wire: Wire = "socket"
    time_limit_seconds: float | None = 1800
    concurrency: int = 1
    profile: Profile = field(default_factory=Profile)
    max_usd: float | None = None
    reruns: int = 2  # of a trial that ends in an error
    listen: Listen = field(default_factory=Listen)
    workers: int = 1
    cluster: str | None = None  # a Dask scheduler's address
    keep_passes: float = 1  # the share of passed trials whose histories are stored

    def suited_to(self, agent: Agent, concurrency: int | None) -> "Conditions":
        """With the project's `[listen]`, which is for its own agents, and as many trials at once as fit."""
        listen = Listen() if agent.is_built_in else load_config().listen
        if (concurrency or 1) > 1 and (agent.needs_solitude or listen.has_fixed_systems):
            cause = "an agent with `reset` or `log`" if agent.needs_solitude else "a system on a fixed port"
            raise UsageError(f"{cause} takes one trial at a time; leave --concurrency out")
        if self.workers > 1 or self.cluster:
            self._refuse_to_spread(agent, listen)
        at_once = concurrency or (BUILT_IN_CONCURRENCY if agent.is_built_in else 1)
        return replace(self, listen=listen, concurrency=at_once)

    def _refuse_to_spread(self, agent: Agent, listen: Listen) -> None:
        if self.cluster and self.workers > 1:
            raise UsageError("a cluster has a worker for each of its threads; leave --workers out")
        obstacles = {
            "an agent with `reset` or `log`": agent.needs_solitude,
            "a fixed port": listen.ports,
            "a profile with an upstream or Toxiproxy": self.profile.upstream or self.profile.toxiproxy,
        }
        for cause in filter(obstacles.get, obstacles):
            raise UsageError(
                f"{cause} needs one process; leave {'--cluster' if self.cluster else '--workers'} out"
            )

    def is_in_memory(self, agent: Agent) -> bool:
        return self.wire == "memory" and agent.can_use_memory and not self.profile.toxiproxy


def plan_trials(
    scenario: Scenario,
    cases: str | None,
    fault_sets: Sequence[str],
    first_seed: int = 0,
    seeds: int = 1,
    beside: Path | None = None,
) -> list[PlannedTrial]:
    """By fault set, then case, then seed."""
    names = (
        list(scenario.cases)
        if cases is None
        else [choose("case", each, scenario.cases) for each in split_names(cases)]
    )
    if not names:
        raise UsageError(f"--case is empty; choose from {', '.join(scenario.cases)}")
    if all(map(scenario.lacks, names)):
        raise UsageError(f"{names[0]} needs a system for {scenario.lacks(names[0])[0]}; add one to --systems")
    names = [name for name in names if not scenario.lacks(name)]
    sets = {
        text: parse_set(text, beside)
        for text in {set_name(each): each for each in fault_sets or [CLEAN]}.values()
    }
    if len(sets) * len(names) * seeds > MAX_TRIALS:
        raise UsageError(f"that is more than the limit of {MAX_TRIALS:,} trials; lower --trials")
    return [
        PlannedTrial(scenario, case, text, faults, seed)
        for text, faults in sets.items()
        for case in dict.fromkeys(names)
        for seed in range(first_seed, first_seed + seeds)
    ]


def parse_now(text: str | None) -> datetime:
    """A time with no zone is UTC."""
    if text is None:
        return datetime.now(UTC).replace(microsecond=0)
    try:
        now = datetime.fromisoformat(text.strip())
    except ValueError:
        raise UsageError(
            f"can't read --now {text!r}; write it like 2026-03-02 or 2026-03-02T09:00:00Z"
        ) from None
    if now.year not in YEARS:
        raise UsageError(f"--now is out of range; give a year from {YEARS[0]} to {YEARS[-1]}")
    return now.astimezone(UTC) if now.tzinfo else now.replace(tzinfo=UTC)
