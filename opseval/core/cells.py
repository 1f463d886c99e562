"""A cell: the scenario, case and set of faults that trials with different seeds share."""

from functools import lru_cache

from opseval.core.results import TrialName

CLEAN = "none"


@lru_cache(maxsize=4096)
def set_name(text: str) -> str:
    """Returns one name for a set of faults, however its names are spaced, ordered or capitalized."""
    specs = {"".join(spec.split()).lower() for spec in text.split(",")}
    return ",".join(sorted(specs - {CLEAN, ""})) or CLEAN


Cell = tuple[str, str, str]


def cell_of(trial: TrialName) -> Cell:
    return trial.scenario, trial.case, set_name(trial.fault_set)
