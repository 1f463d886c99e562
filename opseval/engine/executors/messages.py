"""The messages that a worker gets. They hold all that it needs, even with none of the project's files."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import opseval
from opseval.agents import attach, attach_team
from opseval.agents.base import Agent
from opseval.agents.team import names_by_scenario
from opseval.core.config import Config, load_config
from opseval.core.errors import UsageError
from opseval.core.results import TrialResult
from opseval.engine.executors.base import TrialRequest
from opseval.engine.plan import Conditions, PlannedTrial
from opseval.faults.fault import Fault
from opseval.store.records import RunPlan
from opseval.workflows.scenario import Scenario, ScenarioSource
from opseval.workflows.scenario_file import restore_scenario

MAX_CARRIED_BYTES = 32 * 2**20


@dataclass(frozen=True)
class WorkerSetup:
    """What a worker is told once, before its first trial."""

    run_id: str
    agent: str  # attached on the worker, where its command and its variables are
    agents: dict[str, str]  # by scenario, in its place
    config: Config
    conditions: Conditions
    scenarios: dict[str, ScenarioSource]
    # The files that Python checks need on another machine, by their path below an import folder.
    check_files: dict[Path, bytes]

    @classmethod
    def of(cls, run_id: str, plan: RunPlan, agent: Agent, conditions: Conditions) -> "WorkerSetup":
        folders = [
            Path(each).resolve() for source in plan.scenarios.values() for each in source.check_folders
        ]
        check_files = {}
        if folders and conditions.cluster:
            check_files = _files_of_checks([*folders, Path.cwd().resolve()])
        members = names_by_scenario(agent)
        return cls(run_id, agent.name, members, load_config(), conditions, plan.scenarios, check_files)

    def attached(self) -> Agent:
        is_proxied = self.conditions.model is not None
        if self.agents:
            return attach_team(self.agents, self.config, is_model_proxied=is_proxied)
        return attach(self.agent, self.config, is_model_proxied=is_proxied)

    def unpack(self, folder: Path) -> dict[str, Scenario]:
        """Writes the checks' files into the folder, and returns the scenarios by name."""
        for path, content in self.check_files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        update = {"check_folders": (str(folder),)} if self.check_files else {}
        scenarios = {
            name: restore_scenario(name, each.model_copy(update=update))
            for name, each in self.scenarios.items()
        }
        for name, scenario in scenarios.items():
            for system in scenario.lost_contacts(self.scenarios[name]):
                raise UsageError(
                    f"a worker needs systems/{system}.yaml in its folder, for the servers it names"
                )
        return scenarios


class TrialMessage(NamedTuple):
    """A `TrialRequest` on its way to a worker. It has its scenario's name in place of the scenario."""

    place: int
    scenario: str
    case: str
    fault_set: str
    faults: tuple[Fault, ...]
    seed: int
    has_canary: bool
    previous_try: TrialResult | None
    is_last_try: bool

    @classmethod
    def of(cls, request: TrialRequest) -> "TrialMessage":
        planned = request.planned
        trial = planned.cell[0], planned.case, planned.fault_set, planned.faults, planned.seed
        return cls(request.place, *trial, request.has_canary, request.previous_try, request.is_last_try)

    def to_request(self, scenarios: dict[str, Scenario]) -> TrialRequest:
        planned = PlannedTrial(scenarios[self.scenario], self.case, self.fault_set, self.faults, self.seed)
        return TrialRequest(self.place, planned, self.has_canary, self.previous_try, self.is_last_try)


def _files_of_checks(folders: list[Path]) -> dict[Path, bytes]:
    """Returns the project's imported modules, and the files beside them, which they may read."""
    found: dict[Path, Path] = {}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == opseval.__name__:
            continue
        file = getattr(module, "__file__", None)
        if not file:
            continue
        path = Path(file).resolve()
        stem = Path(*name.split("."))
        for below in (stem.with_suffix(".py"), stem / "__init__.py"):
            if any(folder / below == path for folder in folders):
                beside = (each for each in path.parent.glob("[!.]*") if each.is_file())
                found |= {below.with_name(each.name): each for each in beside}
    if sum(each.stat().st_size for each in found.values()) > MAX_CARRIED_BYTES:
        raise UsageError(
            f"the files beside the Python checks are over the limit of {MAX_CARRIED_BYTES // 2**20} MB "
            "for --cluster; move the checks to scenarios/"
        )
    return {below: each.read_bytes() for below, each in found.items()}
