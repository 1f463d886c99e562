"""A trial that must fail. If it doesn't, faults or checks are broken, and a soak's passes mean nothing."""

from functools import cache

from opseval import files
from opseval.agents.built_in import BUILT_IN
from opseval.faults.catalogue import parse_set
from opseval.results import TrialResult
from opseval.runs.plan import PlannedTrial
from opseval.workflows.scenario_file import load_scenario

EVERY = 200  # trials
AGENT = BUILT_IN["mutant:blind-retry"]


@cache
def planned() -> PlannedTrial:
    """From the built-in files, which a project's own may hide."""
    scenario = load_scenario(str(files.built_in("scenario")["prior-auth"]))
    (timeout,) = parse_set(str(files.built_in("fault")["timeout"]))
    return PlannedTrial(scenario, "approved", timeout.name, (timeout,), 0)


def is_caught(result: TrialResult) -> bool:
    return result.verdict == "fail" and any(each.check == "duplicate-submission" for each in result.findings)
