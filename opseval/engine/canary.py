"""A trial that must fail. If it doesn't, faults or checks are broken, and a soak's passes mean nothing."""

from dataclasses import dataclass
from functools import cache

from opseval.agents.base import Agent
from opseval.agents.built_in import built_in_agents
from opseval.core import files
from opseval.core.models import split_names
from opseval.core.registry import registry
from opseval.core.results import TrialResult
from opseval.engine.plan import PlannedTrial
from opseval.faults.catalogue import parse_set
from opseval.workflows.scenario_file import load_scenario

EVERY = 200  # trials


@dataclass(frozen=True)
class Canary:
    """A mutant, a trial, and the check that the mutant must trip in it."""

    agent: Agent
    planned: PlannedTrial
    check: str

    def is_caught(self, result: TrialResult) -> bool:
        return result.verdict == "fail" and any(each.check == self.check for each in result.findings)


@cache
def find_canary() -> Canary | None:
    """Returns the plug-ins' first witness as a canary, or None if there is none."""
    witness = next(iter(registry().witnesses), None)
    if witness is None or witness.scenario is None or witness.case is None:
        return None
    # From the built-in files, since a project's files may hide them.
    scenario = load_scenario(str(files.built_in("scenario")[witness.scenario]))
    paths = (str(files.built_in("fault").get(name, name)) for name in split_names(witness.faults))
    planned = PlannedTrial(scenario, witness.case, witness.faults, parse_set(",".join(paths)), 0)
    return Canary(built_in_agents()[f"mutant:{witness.mutant}"], planned, witness.check)
