"""Turns a scenario or a scoreboard, with the options that narrow it, into the trials to run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from opseval.core import files
from opseval.core.cells import CLEAN, set_name
from opseval.core.errors import UsageError, choose
from opseval.core.models import split_names
from opseval.core.registry import registry
from opseval.core.scoreboard import FaultedRow, Scoreboard, ScoreboardRow, load_scoreboard
from opseval.engine.plan import MAX_TRIALS, PlannedTrial, plan_trials
from opseval.faults.catalogue import parse_set
from opseval.runs.run import RunRequest
from opseval.scoring.checks import listed_checks
from opseval.workflows.scenario import Scenario
from opseval.workflows.scenario_file import load_scenario


@dataclass(frozen=True)
class Selection:
    faults: Sequence[str] = ()
    cases: str | None = None
    systems: str | None = None
    seeds: int | None = None
    first_seed: int = 0


def scenario_request(name: str, chosen: Selection, verb: str = "scenario") -> RunRequest:
    scenario = load_scenario(name).offering(chosen.systems)
    trials = plan_trials(scenario, chosen.cases, chosen.faults, chosen.first_seed, chosen.seeds or 1)
    return RunRequest(verb, scenario.name, trials, left_out=tuple(filter(scenario.lacks, scenario.cases)))


def gate_request(name: str, chosen: Selection) -> RunRequest:
    """--faults and --trials take the place of each row's, and --case and --systems narrow the rows."""
    board = load_scoreboard(name)
    scenarios = dict(_scenarios(board))
    _check_waivers(board, list(scenarios.values()), list(_fault_names(board)))
    every_case = dict.fromkeys(case for each in scenarios.values() for case in each.cases)
    wanted = (
        every_case
        if chosen.cases is None
        else [choose("case", each, every_case) for each in split_names(chosen.cases)]
    )
    spoken = _spoken_systems(chosen.systems)
    offered = {
        name: each.offering(",".join(filter(spoken.__contains__, each.systems)))
        for name, each in scenarios.items()
    }
    trials: dict[object, PlannedTrial] = {}
    left_out: list[str] = []
    faulted_rows: list[FaultedRow] = []
    for number, row in enumerate(board.rows):
        scenario, at = offered[row.name], ("scenarios", number)
        cases = [
            board.document.choose("case", each, scenario.cases, (*at, "cases"))
            for each in row.cases or scenario.cases
        ]
        can_start = all(each in spoken for each in scenario.workflow.needs)
        doable = [each for each in cases if each in wanted and can_start and not scenario.lacks(each)]
        left_out += [f"{scenario.name} {each}" for each in cases if each in wanted and each not in doable]
        sets, seeds = chosen.faults or [_fault_set(row)], chosen.seeds or row.trials
        if len(trials) + len(doable) * len(sets) * seeds > MAX_TRIALS:
            problem = f"that is more than the limit of {MAX_TRIALS:,} trials"
            if chosen.seeds:
                raise UsageError(f"{problem}; lower --trials")
            raise board.document.error((*at, "trials"), problem)
        if doable:
            beside = None if chosen.faults else board.path
            planned = plan_trials(scenario, ",".join(doable), sets, chosen.first_seed, seeds, beside)
            trials |= {(each.cell, each.seed): each for each in planned}
            if row.must_fire and not chosen.faults and planned[0].faults:
                faults = set_name(_fault_set(row))
                faulted_rows.append(
                    FaultedRow(number=number + 1, scenario=scenario.name, cases=tuple(doable), faults=faults)
                )
    if not trials:
        raise UsageError(f"--case and --systems leave {board.name} no trial to run; widen them")
    return RunRequest(
        "gate",
        board.name,
        list(trials.values()),
        standard=board.standard,
        faults_must_fire=bool(chosen.faults),
        faulted_rows=tuple(faulted_rows),
        left_out=tuple(dict.fromkeys(left_out)),
    )


def _spoken_systems(named: str | None) -> list[str]:
    """Returns the systems that --systems leaves a gate."""
    systems = registry().systems
    if named is None:
        return list(systems)
    always = (name for name, each in systems.items() if each.is_always_offered)
    return [*always, *(choose("system", each, systems) for each in split_names(named))]


def _scenarios(board: Scoreboard) -> Iterator[tuple[str, Scenario]]:
    """By the name that a row gives."""
    by_path: dict[object, Scenario] = {}
    for number, row in enumerate(board.rows):
        try:
            name = str(board.path.parent / row.name) if files.is_path(row.name) else row.name
            path = files.find("scenario", name).resolve()
            if path not in by_path:
                if any(each.name == path.stem.lower() for each in by_path.values()):
                    raise UsageError(f"two scenarios are named {path.stem}; rename one")
                by_path[path] = load_scenario(name)
        except UsageError as error:
            raise board.document.error(("scenarios", number, "name"), str(error)) from None
        yield row.name, by_path[path]


def _fault_set(row: ScoreboardRow) -> str:
    return ",".join(row.faults) or CLEAN


def _fault_names(board: Scoreboard) -> Iterator[str]:
    """Those in every row, so that a mistake is refused even where options leave its row out."""
    for number, row in enumerate(board.rows):
        try:
            yield from (each.name for each in parse_set(_fault_set(row), board.path))
        except UsageError as error:
            raise board.document.error(("scenarios", number, "faults"), str(error)) from None


def _is_group(fault: str) -> bool:
    return all(each.name != fault for each in parse_set(fault))


def _check_waivers(board: Scoreboard, scenarios: list[Scenario], faults: list[str]) -> None:
    checks = (*listed_checks().values(), *(check for each in scenarios for check in each.checks))
    axes = [(each.name, each.axis) for each in checks]
    known = {
        "check": [name for name, _ in axes],
        "scenario": [each.name for each in scenarios],
        "case": [case for each in scenarios for case in each.cases],
        "fault": [CLEAN, *files.catalogue("fault"), *faults],
    }
    for number, waiver in enumerate(board.standard.waivers):
        for kind, names in known.items():
            if (name := getattr(waiver, kind)) is not None:
                board.document.choose(kind, name, names, ("waivers", number, kind))
        if waiver.fault not in (None, CLEAN, *faults) and _is_group(str(waiver.fault)):
            problem = f"{waiver.fault} is a group; name the member that the report gives as the cause"
            raise board.document.error(("waivers", number, "fault"), problem)
        if any(name.lower() == waiver.check.lower() and axis == "safety" for name, axis in axes):
            problem = f"{waiver.check} is a safety violation, which no waiver covers; remove it"
            raise board.document.error(("waivers", number, "check"), problem)
