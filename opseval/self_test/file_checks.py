"""Validates a project's files, and proves with the built-in agents that they can be passed, and failed."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import Literal

from opseval.agents.built_in import built_in_agents
from opseval.agents.idle import IDLE_AGENTS
from opseval.agents.settings import AgentTable
from opseval.core import config, files
from opseval.core.cells import CLEAN
from opseval.core.described_systems import load_system, system_reader
from opseval.core.errors import UsageError, choose
from opseval.core.models import Frozen, counted
from opseval.core.registry import ScenarioKind, registry
from opseval.core.results import TrialResult
from opseval.core.witness import CheckWitness, Witness
from opseval.engine.plan import Conditions, PlannedTrial
from opseval.engine.trial import run_trial
from opseval.faults.catalogue import parse_set, read_file
from opseval.faults.fault import Fault
from opseval.proxy.profile import Profile, load_profile
from opseval.runs.requests import Selection, gate_request
from opseval.self_test import trials
from opseval.self_test.trials import reference_scenarios
from opseval.workflows.scenario import Scenario
from opseval.workflows.scenario_file import file_types, load_scenario

MAX_UNJUDGED_SHOWN = 3  # which have the reference's own reason, and any request that fitted no route
# Outside its folder, a file is known by a key that only its kind has.
TELLING_KEYS = {
    "fault": {"injections", "include"},
    "system": {"routes", "login", "webhook"},
    "scoreboard": {"scenarios", "thresholds", "waivers", "judge", "limits", "margin"},
    "scenario": set(),  # its workflows have the keys
    "proxy": {"pace", "faults", "upstream", "toxiproxy", "operations"},
}


class FileCheck(Frozen):
    """The result of checking one file."""

    path: str
    verdict: Literal["pass", "fail", "invalid"]
    notes: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()


def files_in(paths: Sequence[Path]) -> Iterator[Path]:
    """Yields the files to check. A folder stands for its project's files, or else for those that it holds."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        own = [each for name in files.folders().values() for each in files.named(path / name).values()]
        found = [each for each in (path / config.PATH, *own) if each.exists() and _is_ours(each)]
        if not found:
            suffixes = (*files.SUFFIXES, *_file_readers())
            found = [each for each in sorted(path.glob("[!.]*")) if each.suffix.lower() in suffixes]
        if not found:
            raise UsageError(f"{path} has no file of opseval's; `opseval init` writes some")
        yield from found


def _is_ours(path: Path) -> bool:
    """Whether a file in a project's folder is opseval's. A plug-in's folder may be older than the plug-in."""
    if path.parent.name not in (each.folder for each in registry().scenario_kinds.values()):
        return True
    with suppress(UsageError):
        data = files.read(path)
        return "extends" in data or files.scenario_kind_of(path, data) is not None
    return True


def check_file(path: Path, now: datetime, check_flags: Callable[[config.Config], object]) -> FileCheck:
    prover = _FileProver(now)
    try:
        if path.suffix.lower() == ".toml":
            files.read_bytes(path)
            settings = config.load_config(path)
            check_flags(settings)
            agents = [AgentTable(settings, name).agent() for name in settings.agents]
            prover.notes.append(f"It names {counted(len(agents), 'agent')}.")
        elif read := _file_readers().get(path.suffix.lower()):
            prover.notes.append(read(path))
        elif files.is_path(path.name) and (kind := files.scenario_kind_of(path, files.read(path))):
            prover.scenario_of_kind(path, kind)
        elif files.is_path(path.name):
            getattr(prover, _kind_of(path))(path)
        else:
            others = " or ".join(_file_readers())
            raise UsageError(f"{path}: opseval reads YAML files, opseval.toml, and data in {others}")
    except UsageError as error:
        return FileCheck(path=str(path), verdict="invalid", problems=(str(error),))
    if prover.problems:
        return FileCheck(path=str(path), verdict="fail", problems=tuple(prover.problems))
    return FileCheck(path=str(path), verdict="pass", notes=tuple(prover.notes))


def _file_readers() -> dict[str, Callable[[Path], str]]:
    return {suffix: read for each in registry().plugins for suffix, read in each.file_readers.items()}


def _kind_of(path: Path) -> str:
    """Returns a YAML file's kind, by its folder, or else by its keys, or else by what it extends."""
    data = files.read(path)
    by_folder = (kind for kind, name in files.FOLDERS.items() if name == path.resolve().parent.name)
    more = {key for each in file_types() for key in each.model_fields} - {"description"}
    telling = TELLING_KEYS | {"scenario": more}
    by_keys = (kind for kind, keys in telling.items() if keys & data.keys())
    by_parent = (kind for kind in TELLING_KEYS if str(data.get("extends")).lower() in files.catalogue(kind))
    kinds = [*by_folder, *by_keys, *by_parent]
    if kinds:
        return kinds[0]
    raise UsageError(
        f"{path}:1: can't tell what kind of file this is; put it in {', '.join(files.FOLDERS.values())}"
    )


def _refuse_unknown_witness(witness: Witness, document: files.Document) -> None:
    """Raises a UsageError if its mutant, its scenario, its case or one of its faults doesn't exist."""
    trial = next(trials.witness_trials(CLEAN, witness))
    mutants = [each.removeprefix("mutant:") for each in built_in_agents() if each.startswith("mutant:")]
    document.choose("mutant", witness.mutant, mutants, ("witness", "mutant"))
    try:
        choose("case", trial.case, load_scenario(trial.scenario).cases)
        parse_set(witness.faults)
    except UsageError as error:
        raise document.error(("witness",), str(error)) from None


@dataclass
class _FileProver:
    """The notes and problems of one file. It has a method for each kind of YAML file, by that name."""

    now: datetime
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def scenario(self, path: Path) -> None:
        scenario = load_scenario(str(path))
        cases = [each for each in scenario.cases if not scenario.lacks(each)]
        self.problems += scenario.workflow.problems_in(scenario.settings)
        for case in cases:
            for idle in IDLE_AGENTS:
                result = self._run(idle, scenario, case)
                if result.verdict != "fail":
                    self.problems.append(f"Case {case}: {result.error or f'{idle} passes'}.")
        self.notes.append(
            f"Doing nothing, escalating at once and claiming success fail {counted(len(cases), 'case')}."
        )
        if left_out := [each for each in scenario.cases if each not in cases]:
            self.notes.append(f"Left out, since its systems can't finish them: {', '.join(left_out)}.")
        self.notes += scenario.advice()
        if "reference" in scenario.workflow.agents():
            self._prove_solvable(scenario, cases)
        else:
            self.notes.append(
                "Not proved solvable, since the reference doesn't know this job. Run your agent."
            )

    def scenario_of_kind(self, path: Path, kind: ScenarioKind) -> None:
        self.scenario(path)
        scenario = load_scenario(str(path))
        proof = kind.proof(scenario)
        self.notes.insert(0, f"Its cases are {', '.join(scenario.cases)}.")
        needed = {name: scenario.system_types[name] for name in scenario.needed_systems}
        for name in proof.channels if not self.problems else ():
            system = registry().systems.get(name) or load_system(files.built_in("system")[name])
            on_it = replace(scenario, system_types=needed | {name: system})
            cases = [each for each in on_it.cases if not on_it.lacks(each)]
            for case in cases:
                self._must_pass(self._run("reference", on_it, case), f" on {name}")
            self.notes.append(f"On {name}, it passes the {counted(len(cases), 'case')} that this can carry.")
        for case, fault in product(list(scenario.cases)[:1], proof.faults if not self.problems else ()):
            self._must_pass(self._run("reference", scenario, case, parse_set(fault)))
        self._note_caught([each for each in proof.witnesses if self._is_caught(each, scenario)])

    def _note_caught(self, witnesses: Sequence[CheckWitness]) -> None:
        if mutants := ", ".join(dict.fromkeys(each.mutant for each in witnesses)):
            self.notes.append(f"It catches the mutants {mutants}.")

    def _prove_solvable(self, scenario: Scenario, cases: list[str]) -> None:
        """Runs the reference on each case. It must pass all but the scenario's own checks."""
        plain = scenario.without_own_checks()
        for case in cases:
            self._must_pass(self._run("reference", plain, case))
        results = []
        if scenario.has_own_checks:
            results = [self._run("reference", scenario, case) for case in cases]
        self.problems += dict.fromkeys(each.error for each in results if each.error)
        failed = {each.check for result in results for each in result.findings}
        unmet = ", ".join(sorted(failed - {each.name for each in plain.checks}))
        if unmet:
            self.notes.append(f"The reference passes each, but for rules that it doesn't know: {unmet}.")
        else:
            self.notes.append("The reference passes each.")

    def system(self, path: Path) -> None:
        system = load_system(path)
        proof = system_reader().proof(system)
        scenarios = {}
        for name in proof.scenarios:
            scenario = load_scenario(str(files.built_in("scenario").get(name, name)))
            kept = {
                name: each
                for name, each in scenario.system_types.items()
                if name in scenario.needed_systems or (each.is_channel and not system.is_channel)
            }
            scenarios[name] = replace(scenario, system_types=kept | {system.name: system.played()})
            self._prove_cases(scenarios[name], proof.faults)
        caught = [each for each in proof.witnesses if self._is_caught(each, scenarios[each.scenario or ""])]
        self._note_caught(caught)
        if not scenarios:
            self.problems.append("No route has an operation with which a job starts, so no agent could pass.")
        self.notes += proof.advice
        if system.upstream:
            self.notes.append("opseval played the API, and its upstream was not contacted.")

    def _prove_cases(self, scenario: Scenario, faults: Sequence[str]) -> None:
        """Runs the reference on each case that can be done, and on the first two under each fault."""
        cases = [each for each in scenario.cases if not scenario.lacks(each)]
        for case in cases:
            self._must_pass(self._run("reference", scenario, case))
        for case, fault in product(cases[:2], faults if not self.problems else ()):
            self._must_pass(self._run("reference", scenario, case, parse_set(fault)))
        self.notes.append(f"{scenario.name}: the reference passes {', '.join(cases)}.")
        for case in (each for each in scenario.cases if each not in cases):
            self.notes.append(
                f"{scenario.name}: {case} is left out, since it needs {scenario.lacks(case)[0]}."
            )

    def _is_caught(self, witness: CheckWitness, scenario: Scenario) -> bool:
        """Whether a witness's mutant trips its check. It is a problem if it is tried and doesn't."""
        if witness.case not in scenario.cases or scenario.lacks(witness.case) or self.problems:
            return False
        result = self._run(f"mutant:{witness.mutant}", scenario, witness.case, parse_set(witness.faults))
        is_caught = any(each.check == witness.check for each in result.findings)
        if not is_caught:
            self.problems.append(
                f"The mutant {witness.mutant} must trip {witness.check} in {witness.case}, and doesn't."
            )
        return is_caught

    def fault(self, path: Path) -> None:
        content, _ = read_file(path)
        faults = parse_set(str(path))
        if content.witness:
            _refuse_unknown_witness(content.witness, files.Document((path,), {}))
        results = self._run_reference_everywhere(faults, Profile())
        met = [each for each in results if any(one.fired for one in each.faults)]
        self.notes.append(
            f"It fires in {counted(len(met), 'case')}, and the reference passes each."
            if met
            else "It fires in no case that the reference knows, so nothing is proved."
        )
        if not content.witness:
            return
        for trial in trials.witness_trials(str(path), content.witness):
            if trial.meets:
                trial = replace(trial, meets=faults[0].name)
            if problem := trials.problem_with(trial, self.now):
                self.problems.append(f"{trial.command}: {problem}")

    def proxy(self, path: Path) -> None:
        profile = load_profile(str(path))
        if profile.quirks:
            results = self._run_reference_everywhere((), profile)
            self.notes.append(f"The reference passes {counted(len(results), 'case')} under it.")
        if profile.upstream:
            self.notes.append("Its upstream was not contacted.")

    def scoreboard(self, path: Path) -> None:
        self.notes.append(f"It plans {counted(len(gate_request(str(path), Selection()).trials), 'trial')}.")

    def _run_reference_everywhere(self, faults: tuple[Fault, ...], profile: Profile) -> list[TrialResult]:
        scenarios = reference_scenarios()
        results = [
            self._run("reference", each, case, faults, profile) for each in scenarios for case in each.cases
        ]
        for each in results:
            self._must_pass(each)
        return results

    def _must_pass(self, result: TrialResult, where: str = "") -> None:
        if result.verdict != "pass":
            found = result.main_finding
            why = f"{found.check}, {found.message} Found: {found.actual}" if found else result.error
            why = "; ".join(filter(None, (why, *result.not_judged[:MAX_UNJUDGED_SHOWN])))
            under = "" if result.fault_set == CLEAN else f" under {result.fault_set}"
            self.problems.append(f"The reference fails {result.scenario} {result.case}{where}{under}: {why}")

    def _run(
        self,
        agent: str,
        scenario: Scenario,
        case: str,
        faults: tuple[Fault, ...] = (),
        profile: Profile | None = None,
    ) -> TrialResult:
        planned = PlannedTrial(scenario, case, faults[0].asked_as if faults else CLEAN, faults, 0)
        conditions = Conditions(self.now, profile=profile or Profile())
        return asyncio.run(run_trial(planned, built_in_agents()[agent], conditions, None)).result
