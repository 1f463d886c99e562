"""Validates a project's files, and proves with the built-in agents that they can be passed, and failed."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

from opseval import config, files
from opseval.agents.built_in import BUILT_IN
from opseval.agents.settings import Table
from opseval.errors import UsageError
from opseval.faults.catalogue import CLEAN, parse_set, read_file
from opseval.faults.fault import Fault
from opseval.models import Frozen, counted
from opseval.proxy.profile import Profile, load_profile
from opseval.reference.mutants import LAZY
from opseval.results import TrialResult
from opseval.runs import self_test
from opseval.runs.errands import Selection, gate_errand
from opseval.runs.plan import Conditions, PlannedTrial
from opseval.runs.trial import run_trial
from opseval.workflows import charts
from opseval.workflows.scenario import Scenario
from opseval.workflows.scenario_file import cases_done_already, load_scenario

# Outside its folder, a file is known by a key that only its kind has.
TELLING_KEYS = {
    "fault": {"injections", "include"},
    "scoreboard": {"scenarios", "thresholds", "waivers", "judge", "limits", "margin"},
    "scenario": {"workflow", "cases", "checks", "settings", "systems", "budgets", "instruction", "chart"},
    "proxy": {"pace", "faults", "upstream", "toxiproxy", "operations"},
}


class FileCheck(Frozen):
    path: str
    verdict: Literal["pass", "fail", "invalid"]
    notes: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()


def files_in(paths: Sequence[Path]) -> Iterator[Path]:
    """A folder stands for its project's files, or else for those that it holds."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        own = [each for name in files.FOLDERS.values() for each in files.named(path / name).values()]
        found = [each for each in (path / config.PATH, *own) if each.exists()] or [
            each
            for each in sorted(path.glob("[!.]*"))
            if each.suffix.lower() in (*files.SUFFIXES, *charts.SUFFIXES)
        ]
        if not found:
            raise UsageError(f"{path} has no file of opseval's; `opseval init` writes some")
        yield from found


def check_file(path: Path, now: datetime, check_flags: Callable[[config.Config], object]) -> FileCheck:
    proof = _Proof(now)
    try:
        if path.suffix.lower() == ".toml":
            files.read_bytes(path)
            check_flags(settings := config.load_config(path))
            agents = [Table(settings, name).agent() for name in settings.agents]
            proof.notes.append(f"It names {counted(len(agents), 'agent')}.")
        elif path.suffix.lower() in charts.SUFFIXES:
            proof.notes.append(f"A chart of {counted(len(charts.read_chart(path)), 'valid resource')}.")
        elif files.is_path(path.name):
            getattr(proof, _kind_of(path))(path)
        else:
            raise UsageError(f"{path}: opseval reads YAML files, opseval.toml, and charts in JSON or NDJSON")
    except UsageError as error:
        return FileCheck(path=str(path), verdict="invalid", problems=(str(error),))
    verdict: Literal["pass", "fail"] = "fail" if proof.problems else "pass"
    notes = () if proof.problems else tuple(proof.notes)
    return FileCheck(path=str(path), verdict=verdict, notes=notes, problems=tuple(proof.problems))


def _kind_of(path: Path) -> str:
    data = files.read(path)
    by_folder = (kind for kind, name in files.FOLDERS.items() if name == path.resolve().parent.name)
    by_keys = (kind for kind, keys in TELLING_KEYS.items() if keys & data.keys())
    by_parent = (kind for kind in TELLING_KEYS if str(data.get("extends")).lower() in files.catalogue(kind))
    for kind in (*by_folder, *by_keys, *by_parent):
        return kind
    raise UsageError(
        f"{path}:1: can't tell what kind of file this is; put it in {', '.join(files.FOLDERS.values())}"
    )


def _permission(scenario: Scenario) -> str:
    """What the agent of a scenario's own job may write, or how to state that."""
    writes = getattr(scenario.settings, "writes", None)
    if scenario.own.states_writes:
        allowed = "any type" if writes is None else ", ".join(("its focus", *writes))
        return f"The agent may write {allowed}. To change that, set settings.writes."
    return (
        "It doesn't state settings.writes, so a write that no check needs may go unjudged. Add "
        f"`settings: {{writes: [{', '.join(writes or ['Task'])}]}}`, with only the types that the agent "
        "must create or change."
    )


@dataclass
class _Proof:
    """It has a method for each kind of YAML file."""

    now: datetime
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def scenario(self, path: Path) -> None:
        scenario = load_scenario(str(path))
        cases = [each for each in scenario.cases if not scenario.lacks(each)]
        for case in cases:
            for lazy in LAZY:
                if (result := self._try(f"mutant:{lazy}", scenario, case)).verdict != "fail":
                    self.problems.append(f"Case {case}: {result.error or f'mutant:{lazy} passes'}.")
        self.notes.append(
            f"Doing nothing, escalating at once and claiming success fail {counted(len(cases), 'case')}."
        )
        if left_out := [each for each in scenario.cases if each not in cases]:
            self.notes.append(f"Left out, since its systems can't finish them: {', '.join(left_out)}.")
        if scenario.workflow.is_open:
            self.notes.append(_permission(scenario))
            if done := [each for each in cases_done_already(scenario) if not scenario.is_to_escalate(each)]:
                self.notes.append(f"Its checks hold from the start in: {', '.join(done)}.")
            self.notes.append(
                "Not proved solvable, since the reference doesn't know this job. Run your agent."
            )
            return
        plain = replace(scenario, own=replace(scenario.own, checks={}))
        for case in cases:
            self._must_pass(self._try("reference", plain, case))
        self.notes.append("The reference passes each.")
        results = [self._try("reference", scenario, case) for case in cases] if scenario.own.checks else []
        self.problems += dict.fromkeys(each.error for each in results if each.error)
        if unmet := sorted(
            {each.check for result in results for each in result.findings} & {*scenario.own.checks}
        ):
            self.notes[-1] = (
                f"The reference passes each, but for rules that it doesn't know: {', '.join(unmet)}."
            )

    def fault(self, path: Path) -> None:
        content, faults = read_file(path)[0], parse_set(str(path))
        met = [each for each in self._everywhere(faults, Profile()) if any(one.fired for one in each.faults)]
        self.notes.append(
            f"It fires in {counted(len(met), 'case')}, and the reference passes each."
            if met
            else "It fires in no case that the reference knows, so nothing is proved."
        )
        for claim in self_test.witness_claims(str(path), content.witness) if content.witness else ():
            claim = replace(claim, meets=claim.meets and faults[0].name)
            if problem := self_test.problem_with(claim, self.now):
                self.problems.append(f"{claim.command}: {problem}")

    def proxy(self, path: Path) -> None:
        profile = load_profile(str(path))
        if profile.quirks:
            self.notes.append(
                f"The reference passes {counted(len(self._everywhere((), profile)), 'case')} under it."
            )
        if profile.upstream:
            self.notes.append("Its upstream was not contacted.")

    def scoreboard(self, path: Path) -> None:
        self.notes.append(f"It plans {counted(len(gate_errand(str(path), Selection()).trials), 'trial')}.")

    def _everywhere(self, faults: tuple[Fault, ...], profile: Profile) -> list[TrialResult]:
        scenarios = map(load_scenario, map(str, files.built_in("scenario").values()))
        results = [
            self._try("reference", each, case, faults, profile) for each in scenarios for case in each.cases
        ]
        for each in results:
            self._must_pass(each)
        return results

    def _must_pass(self, result: TrialResult) -> None:
        if result.verdict != "pass":
            found = result.main_finding
            why = f"{found.check}, {found.message} Found: {found.actual}" if found else result.error
            self.problems.append(f"The reference fails {result.scenario} {result.case}: {why}")

    def _try(
        self,
        agent: str,
        scenario: Scenario,
        case: str,
        faults: tuple[Fault, ...] = (),
        profile: Profile | None = None,
    ) -> TrialResult:
        planned = PlannedTrial(scenario, case, faults[0].asked_as if faults else CLEAN, faults, 0)
        conditions = Conditions(self.now, profile=profile or Profile())
        return asyncio.run(run_trial(planned, BUILT_IN[agent], conditions, None)).result
