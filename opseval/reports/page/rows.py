"""A trial as one row of the page's list, with the names by which it is searched for."""

from typing import Any

from opseval.analysis.soak_trend import faults_met
from opseval.core.results import TrialResult
from opseval.reports.fixes import plain_name
from opseval.reports.tables import WAIVED
from opseval.reports.text import one_line
from opseval.runs.stored import Run

MAX_NAME = 200
GRADED = "graded"


def row_of(run: Run, trial: TrialResult) -> dict[str, Any]:
    finding = trial.main_finding
    return {
        "id": trial.id,
        "scenario": trial.scenario,
        "case": trial.case,
        "seed": str(trial.seed),  # which may be too large for a JavaScript number
        "faults": trial.fault_set,
        "verdict": verdict_of(run, trial),
        "outcome": trial.outcome or "",
        "score": trial.score,
        "check": finding.check if finding else "",
        "requests": trial.usage.requests,
        "seconds": trial.usage.agent_seconds,
        "checks": list(dict.fromkeys(each.check for each in trial.findings)),
        "members": [each.name for each in trial.faults],
        "met": heat_rows_of(run, trial),
        "cause": cause_name(finding.cause) if finding and trial.verdict == "fail" else "",
    }


def verdict_of(run: Run, trial: TrialResult) -> str:
    """Returns the one word that every part of the page has for a trial's end."""
    if run.is_waived(trial):
        return WAIVED
    return GRADED if run.result.is_model_graded and trial.verdict == "pass" else trial.verdict


def heat_rows_of(run: Run, trial: TrialResult) -> list[str]:
    """Returns the rows of the heat map in which a trial counts. A sweep's variants of a fault share one."""
    if trial.verdict == "error":
        return []
    names = faults_met(trial)
    return list(dict.fromkeys(map(plain_name, names) if run.result.sweep else names))


def cause_name(cause: tuple[str, str | None, str | None]) -> str:
    check, operation, fault = cause
    parts = (check, operation and f"at {operation}", fault and f"after {fault}")
    return one_line(" ".join(filter(None, parts)), MAX_NAME)
