"""One sentence on how to fix the cause of a failure."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from opseval.core import files
from opseval.core.errors import UsageError
from opseval.core.registry import registry
from opseval.core.results import Finding
from opseval.faults.catalogue import read_file
from opseval.reports.text import one_line
from opseval.scoring.checks import COMMON_CHECKS

MAX_CHARACTERS = 400


def fix_for(finding: Finding) -> str:
    """Returns what to change in the agent."""
    return one_line(_by_fault(finding) or _by_check(finding.check) or _by_finding(finding), MAX_CHARACTERS)


def plain_name(fault: str) -> str:
    """Returns a fault's name without what narrows or tunes it."""
    return re.split("[@:]", fault)[0]


def _by_fault(finding: Finding) -> str | None:
    """Returns the fault's own advice, if the job was left undone or wrong after it."""
    is_about_the_job = finding.axis in ("completion", "correctness") or finding.check == "false-success"
    if not (finding.fault and is_about_the_job):
        return None
    name = plain_name(finding.fault).rpartition("/")[2]  # a profile's fault has the profile's name first
    careful = _careful(name, Path.cwd())
    return careful and f"Under {name}, a careful agent {careful[0].lower()}{careful[1:]}"


@lru_cache
def _careful(fault: str, project: Path) -> str | None:
    """Returns what a fault's file says that a careful agent does. The project only keys the cache."""
    with suppress(UsageError):
        return read_file(files.find("fault", fault))[0].careful
    return None


def _by_check(name: str) -> str | None:
    lists = (each.checks for table in (registry().workflows, registry().systems) for each in table.values())
    own = (check for each in lists for check in each)
    return next((each.fix for each in (*COMMON_CHECKS, *own) if each.name == name and each.fix), None)


def _by_finding(finding: Finding) -> str:
    return f"Change the agent so that this holds: {finding.expected.rstrip('.')}."
