"""Turns a scenario or a scoreboard, with the options that narrow it, into the trials to run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from opseval.agents.built_in import built_in_agents
from opseval.core import files
from opseval.core.cells import CLEAN, set_name
from opseval.core.config import load_config
from opseval.core.described_systems import known_systems
from opseval.core.errors import UsageError, choose
from opseval.core.models import split_names
from opseval.core.registry import registry
from opseval.core.scoreboard import WITH_AGENT, FaultedRow, Scoreboard, ScoreboardRow, load_scoreboard
from opseval.engine.plan import MAX_TRIALS, PlannedTrial, plan_trials
from opseval.faults.catalogue import parse_set
from opseval.runs.run import RunRequest
from opseval.scoring.checks import listed_checks
from opseval.workflows.scenario import Scenario
from opseval.workflows.scenario_file import load_scenario
from opseval.workflows.systems import described_for


@dataclass(frozen=True)
class Selection:
    """The options that choose a run's trials: --faults, --case, --systems, --trials and --seed."""

    faults: Sequence[str] = ()
    cases: str | None = None
    systems: str | None = None
    seeds: int | None = None
    first_seed: int = 0


def scenario_request(name: str, selection: Selection, verb: str = "scenario") -> RunRequest:
    scenario = load_scenario(name).offering(selection.systems)
    trials = plan_trials(
        scenario, selection.cases, selection.faults, selection.first_seed, selection.seeds or 1
    )
    return RunRequest(verb, scenario.name, trials, left_out=tuple(filter(scenario.lacks, scenario.cases)))


def gate_request(name: str, selection: Selection) -> RunRequest:
    """Returns the request for a scoreboard's trials.

    --faults and --trials take the place of each row's, and --case and --systems narrow the rows.
    """
    scoreboard = load_scoreboard(name)
    agents = list(_agents(scoreboard))
    scenarios = _named_apart(list(_scenarios(scoreboard)), agents)
    _check_waivers(scoreboard, scenarios, list(_fault_names(scoreboard)))
    planner = _GatePlanner(scoreboard, scenarios, selection)
    for number, row in enumerate(scoreboard.rows):
        planner.add_row(number, row)
    if not planner.trials:
        raise UsageError(f"--case and --systems leave {scoreboard.name} no trial to run; widen them")
    return RunRequest(
        "gate",
        scoreboard.name,
        list(planner.trials.values()),
        standard=scoreboard.standard,
        faults_must_fire=bool(selection.faults),
        faulted_rows=tuple(planner.faulted_rows),
        agents={each.name: agent for each, agent in zip(scenarios, agents, strict=True) if agent},
        left_out=tuple(dict.fromkeys(planner.left_out)),
    )


class _GatePlanner:
    """The trials of a scoreboard's rows so far, each once, and the cases that had to be left out."""

    def __init__(self, scoreboard: Scoreboard, scenarios: list[Scenario], selection: Selection) -> None:
        self.trials: dict[object, PlannedTrial] = {}
        self.left_out: list[str] = []
        self.faulted_rows: list[FaultedRow] = []
        self._scoreboard = scoreboard
        self._selection = selection
        self._cases = list(dict.fromkeys(case for each in scenarios for case in each.cases))
        if selection.cases is not None:
            self._cases = [choose("case", each, self._cases) for each in split_names(selection.cases)]
        self._systems = _allowed_systems(selection.systems)
        distinct = {each.name: each for each in scenarios}
        narrowed = {name: self._narrowed(each) for name, each in distinct.items()}
        self._scenarios = [narrowed[each.name] for each in scenarios]  # by row

    def _narrowed(self, scenario: Scenario) -> Scenario:
        """Returns a scenario with the systems that --systems leaves. A described one may be new to it."""
        if self._selection.systems is None:
            return scenario
        has_channel = any(each.is_channel for each in scenario.system_types.values())
        offered = (*scenario.systems, *(described_for(scenario.workflow) if has_channel else ()))
        return scenario.offering(",".join(each for each in offered if each in self._systems))

    def add_row(self, number: int, row: ScoreboardRow) -> None:
        selection = self._selection
        scenario = self._scenarios[number]
        wanted = self._wanted_cases(number, row)
        can_start = all(each in self._systems for each in scenario.needed_systems)
        cases = [each for each in wanted if can_start and not scenario.lacks(each)]
        self.left_out += [f"{scenario.name} {each}" for each in wanted if each not in cases]
        sets = selection.faults or [_fault_set(row)]
        seeds = selection.seeds or row.trials
        if len(self.trials) + len(cases) * len(sets) * seeds > MAX_TRIALS:
            problem = f"that is more than the limit of {MAX_TRIALS:,} trials"
            if selection.seeds:
                raise UsageError(f"{problem}; lower --trials")
            raise self._scoreboard.document.error(("scenarios", number, "trials"), problem)
        if not cases:
            return
        beside = None if selection.faults else self._scoreboard.path
        planned = plan_trials(scenario, ",".join(cases), sets, selection.first_seed, seeds, beside)
        self.trials |= {(each.cell, each.seed): each for each in planned}
        if row.must_fire and not selection.faults and planned[0].faults:
            faults = set_name(_fault_set(row))
            self.faulted_rows.append(
                FaultedRow(number=number + 1, scenario=scenario.name, cases=tuple(cases), faults=faults)
            )

    def _wanted_cases(self, number: int, row: ScoreboardRow) -> list[str]:
        """Returns those of a row's cases that --case leaves."""
        known = self._scenarios[number].cases
        at = ("scenarios", number, "cases")
        cases = [self._scoreboard.document.choose("case", each, known, at) for each in row.cases or known]
        return [each for each in cases if each in self._cases]


def _allowed_systems(named: str | None) -> list[str]:
    """Returns the systems that --systems leaves a gate."""
    if named is None:
        return list(known_systems)
    always = (name for name, each in registry().systems.items() if each.is_always_offered)
    return [*always, *(choose("system", each, known_systems) for each in split_names(named))]


def _scenarios(scoreboard: Scoreboard) -> Iterator[Scenario]:
    """Yields each row's scenario."""
    by_path: dict[object, Scenario] = {}
    is_built_in = scoreboard.path in files.built_in("scoreboard").values()
    for number, row in enumerate(scoreboard.rows):
        try:
            name = str(scoreboard.path.parent / row.name) if files.is_path(row.name) else row.name
            if is_built_in:
                name = files.as_built_in("scenario", name)
            path = files.find("scenario", name).resolve()
            if path not in by_path:
                if any(each.name == path.stem.lower() for each in by_path.values()):
                    raise UsageError(f"two scenarios are named {path.stem}; rename one")
                by_path[path] = load_scenario(name)
        except UsageError as error:
            raise scoreboard.document.error(("scenarios", number, "name"), str(error)) from None
        yield by_path[path]


def _agents(scoreboard: Scoreboard) -> Iterator[str | None]:
    """Yields the agent that each row names. It is only ever a name, so no scoreboard can start a command."""
    has_names = any(row.agent is not None for row in scoreboard.rows)
    known = [*load_config().agents, *built_in_agents()] if has_names else []
    for number, row in enumerate(scoreboard.rows):
        at = ("scenarios", number, "agent")
        yield None if row.agent is None else scoreboard.document.choose("agent", row.agent, known, at)


def _named_apart(scenarios: list[Scenario], agents: list[str | None]) -> list[Scenario]:
    """Returns each row's scenario. One that several agents take is named for each, so that results differ."""
    rows = list(zip(scenarios, agents, strict=True))
    takers = Counter(name for name, _ in {(each.name, agent) for each, agent in rows})
    return [
        replace(each, name=f"{each.name}{WITH_AGENT}{agent.lower()}")
        if agent and takers[each.name] > 1
        else each
        for each, agent in rows
    ]


def _fault_set(row: ScoreboardRow) -> str:
    return ",".join(row.faults) or CLEAN


def _fault_names(scoreboard: Scoreboard) -> Iterator[str]:
    """Yields the faults of every row, so that a mistake is refused even where options leave its row out."""
    for number, row in enumerate(scoreboard.rows):
        try:
            yield from (each.name for each in parse_set(_fault_set(row), scoreboard.path))
        except UsageError as error:
            raise scoreboard.document.error(("scenarios", number, "faults"), str(error)) from None


def _is_group(fault: str) -> bool:
    return all(each.name != fault for each in parse_set(fault))


def _check_waivers(scoreboard: Scoreboard, scenarios: list[Scenario], faults: list[str]) -> None:
    """Raises a UsageError for a waiver that names something unknown, a group of faults or a safety check."""
    checks = (*listed_checks().values(), *(check for each in scenarios for check in each.checks))
    axes = [(each.name, each.axis) for each in checks]
    known = {
        "check": [name for name, _ in axes],
        "scenario": [name for each in scenarios for name in (each.name, each.name.partition(WITH_AGENT)[0])],
        "case": [case for each in scenarios for case in each.cases],
        "fault": [CLEAN, *files.catalogue("fault"), *faults],
    }
    for number, waiver in enumerate(scoreboard.standard.waivers):
        for kind, names in known.items():
            if (name := getattr(waiver, kind)) is not None:
                scoreboard.document.choose(kind, name, names, ("waivers", number, kind))
        if waiver.fault not in (None, CLEAN, *faults) and _is_group(str(waiver.fault)):
            problem = f"{waiver.fault} is a group; name the member that the report gives as the cause"
            raise scoreboard.document.error(("waivers", number, "fault"), problem)
        if any(name.lower() == waiver.check.lower() and axis == "safety" for name, axis in axes):
            problem = f"{waiver.check} is a safety violation, which no waiver covers; remove it"
            raise scoreboard.document.error(("waivers", number, "check"), problem)
