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
from opseval.proxy.model.access import ModelAccess
from opseval.proxy.profile import Profile
from opseval.workflows.scenario import Scenario, ScenarioSource

BUILT_IN_CONCURRENCY = 16
MAX_TRIALS = 100_000
YEARS = range(1990, 2200)

Wire = Literal["socket", "memory"]


@dataclass(frozen=True)
class PlannedTrial:
    """A trial to run: a scenario's case, with one set of faults and one seed."""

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
    """The settings that all the trials of a run share."""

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
    model: ModelAccess | None = None  # if the agent's model is behind the proxy
    fails_fast: bool = False  # whether the first safety violation stops the run

    def suited_to(self, agent: Agent, concurrency: int | None) -> "Conditions":
        """Returns these conditions with the listeners and the concurrency that suit an agent.

        The project's `[listen]` is for its own agents, and not for the built-in ones.
        """
        listen = Listen() if agent.is_built_in else load_config().listen
        if (concurrency or 1) > 1 and (agent.must_run_alone or listen.has_fixed_systems):
            cause = "an agent with `reset` or `log`" if agent.must_run_alone else "a system on a fixed port"
            raise UsageError(f"{cause} takes one trial at a time; leave --concurrency out")
        if self.workers > 1 or self.cluster:
            self._check_can_use_workers(agent, listen)
        at_once = concurrency or (BUILT_IN_CONCURRENCY if agent.is_built_in else 1)
        return replace(self, listen=listen, concurrency=at_once)

    def _check_can_use_workers(self, agent: Agent, listen: Listen) -> None:
        if self.cluster and self.workers > 1:
            raise UsageError("a cluster has a worker for each of its threads; leave --workers out")
        obstacles = {
            "an agent with `reset` or `log`": agent.must_run_alone,
            "a fixed port": listen.ports,
            "a profile with an upstream or Toxiproxy": self.profile.upstream or self.profile.toxiproxy,
        }
        flag = "--cluster" if self.cluster else "--workers"
        for cause, is_present in obstacles.items():
            if is_present:
                raise UsageError(f"{cause} needs one process; leave {flag} out")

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
    """Returns a scenario's trials, ordered by fault set, then case, then seed."""
    names = _runnable_cases(scenario, cases)
    spellings = {set_name(each): each for each in fault_sets or [CLEAN]}  # one for each distinct set
    sets = {text: parse_set(text, beside) for text in spellings.values()}
    if len(sets) * len(names) * seeds > MAX_TRIALS:
        raise UsageError(f"that is more than the limit of {MAX_TRIALS:,} trials; lower --trials")
    return [
        PlannedTrial(scenario, case, text, faults, seed)
        for text, faults in sets.items()
        for case in dict.fromkeys(names)
        for seed in range(first_seed, first_seed + seeds)
    ]


def _runnable_cases(scenario: Scenario, cases: str | None) -> list[str]:
    """Returns the cases that --case names, or else all, less those that the systems can't finish."""
    if cases is None:
        names = list(scenario.cases)
    else:
        names = [choose("case", each, scenario.cases) for each in split_names(cases)]
    if not names:
        raise UsageError(f"--case is empty; choose from {', '.join(scenario.cases)}")
    if all(map(scenario.lacks, names)):
        raise UsageError(f"{names[0]} needs a system for {scenario.lacks(names[0])[0]}; add one to --systems")
    return [name for name in names if not scenario.lacks(name)]


def parse_now(text: str | None) -> datetime:
    """Returns the time that --now gives, or else the real time. A time with no zone is UTC."""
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
