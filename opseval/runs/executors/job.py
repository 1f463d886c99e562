"""All that a worker needs of a run, so that it reads none of the coordinator's files."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import opseval
from opseval.agents.base import Agent
from opseval.config import Config, load_config
from opseval.faults.fault import Fault
from opseval.runs.executors.base import Order
from opseval.runs.plan import Conditions, PlannedTrial
from opseval.store.records import Plan
from opseval.workflows.scenario import Scenario, ScenarioSource
from opseval.workflows.scenario_file import restore_scenario


@dataclass(frozen=True)
class Job:
    run_id: str
    agent: str  # attached on the worker, where its command and its variables are
    config: Config
    conditions: Conditions
    scenarios: dict[str, ScenarioSource]  # with their charts
    modules: dict[Path, bytes]  # of their Python checks, by the path below an import folder

    @classmethod
    def of(cls, run_id: str, plan: Plan, agent: Agent, conditions: Conditions) -> "Job":
        folders = [
            Path(each).resolve() for source in plan.scenarios.values() for each in source.check_folders
        ]
        modules = _imported_from([*folders, Path.cwd().resolve()]) if folders else {}
        return cls(run_id, agent.name, load_config(), conditions, plan.scenarios, modules)

    def unpack(self, folder: Path) -> dict[str, Scenario]:
        for path, content in self.modules.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        here = {"check_folders": (str(folder),)}
        return {
            name: restore_scenario(name, each.model_copy(update=here))
            for name, each in self.scenarios.items()
        }


class Ticket(NamedTuple):
    """An order on its way, which only names its scenario."""

    place: int
    has_canary: bool
    reruns: int
    scenario: str
    rest: tuple[str, str, tuple[Fault, ...], int]

    @classmethod
    def of(cls, order: Order) -> "Ticket":
        planned = order.planned
        rest = planned.case, planned.fault_set, planned.faults, planned.seed
        return cls(order.place, order.has_canary, order.reruns, planned.cell[0], rest)

    def order(self, scenarios: dict[str, Scenario]) -> Order:
        return Order(
            self.place, PlannedTrial(scenarios[self.scenario], *self.rest), self.has_canary, self.reruns
        )


def _imported_from(folders: list[Path]) -> dict[Path, bytes]:
    """The checks' modules, and whichever of the project's own they imported."""
    found = {}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] != opseval.__name__ and (file := getattr(module, "__file__", None)):
            path, stem = Path(file).resolve(), Path(*name.split("."))
            for below in (stem.with_suffix(".py"), stem / "__init__.py"):
                if any(folder / below == path for folder in folders):
                    found[below] = path.read_bytes()
    return found
