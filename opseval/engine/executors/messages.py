"""All that a worker needs of a run, even on a machine that has none of the project's files."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import opseval
from opseval.agents.base import Agent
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
    run_id: str
    agent: str  # attached on the worker, where its command and its variables are
    config: Config
    conditions: Conditions
    scenarios: dict[str, ScenarioSource]
    carried: dict[
        Path, bytes
    ]  # for their Python checks on another machine, by the path below an import folder

    @classmethod
    def of(cls, run_id: str, plan: RunPlan, agent: Agent, conditions: Conditions) -> "WorkerSetup":
        folders = [
            Path(each).resolve() for source in plan.scenarios.values() for each in source.check_folders
        ]
        carried = _files_of_checks([*folders, Path.cwd().resolve()]) if folders and conditions.cluster else {}
        return cls(run_id, agent.name, load_config(), conditions, plan.scenarios, carried)

    def unpack(self, folder: Path) -> dict[str, Scenario]:
        for path, content in self.carried.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        here = {"check_folders": (str(folder),)} if self.carried else {}
        return {
            name: restore_scenario(name, each.model_copy(update=here))
            for name, each in self.scenarios.items()
        }


class TrialMessage(NamedTuple):
    """An order on its way, which only names its scenario."""

    place: int
    scenario: str
    of_trial: tuple[str, str, tuple[Fault, ...], int]
    of_order: tuple[bool, TrialResult | None, bool]

    @classmethod
    def of(cls, order: TrialRequest) -> "TrialMessage":
        planned = order.planned
        of_trial = planned.case, planned.fault_set, planned.faults, planned.seed
        return cls(order.place, planned.cell[0], of_trial, (order.has_canary, order.after, order.is_last_try))

    def order(self, scenarios: dict[str, Scenario]) -> TrialRequest:
        return TrialRequest(
            self.place, PlannedTrial(scenarios[self.scenario], *self.of_trial), *self.of_order
        )


def _files_of_checks(folders: list[Path]) -> dict[Path, bytes]:
    """The project's modules that have been imported, and the files beside them, which they may read."""
    found: dict[Path, Path] = {}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] != opseval.__name__ and (file := getattr(module, "__file__", None)):
            path, stem = Path(file).resolve(), Path(*name.split("."))
            for below in (stem.with_suffix(".py"), stem / "__init__.py"):
                if any(folder / below == path for folder in folders):
                    found |= {
                        below.with_name(each.name): each
                        for each in path.parent.glob("[!.]*")
                        if each.is_file()
                    }
    if sum(each.stat().st_size for each in found.values()) > MAX_CARRIED_BYTES:
        raise UsageError(
            f"the files beside the Python checks are over the limit of {MAX_CARRIED_BYTES // 2**20} MB "
            "for --cluster; move the checks to scenarios/"
        )
    return {below: each.read_bytes() for below, each in found.items()}
