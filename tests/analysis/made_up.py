"""Trial results written by hand, judged by the real plan and verdict code."""

from datetime import UTC, datetime

from opseval.agents import attach
from opseval.analysis.verdict import conclude
from opseval.core.results import AXES, FaultResult, Finding, TrialResult, Usage
from opseval.engine.plan import Conditions
from opseval.runs.requests import Selection, gate_request
from opseval.runs.run import PreparedRun
from opseval.scoring.checks import listed_checks
from opseval.store.store import RunListing

NOW = datetime(2026, 3, 2, tzinfo=UTC)
LISTED = RunListing(run="run", started=NOW, verb="gate", name="x", agent="x", verdict=None, trial_count=0)


def finding(check, fault=None):
    axis = next(each.axis for each in listed_checks().values() if each.name == check)
    blank = {"message": "", "expected": "", "actual": "", "item": None, "events": ()}
    return Finding(check=check, axis=axis, category="state", fault=fault, **blank)


def trial(seed=0, case="approved", faults="429", findings=(), usage=None, **scores):
    axes = dict.fromkeys(AXES, 1.0) | scores
    passed = all(score in (1, None) for axis, score in axes.items() if axis != "efficiency")
    return TrialResult(
        id=f"{case}-{faults}-{seed}",
        scenario="prior-auth",
        case=case,
        fault_set=faults,
        seed=seed,
        verdict="pass" if passed else "fail",
        axes=axes,
        findings=findings,
        faults=[FaultResult(name=each, fired=1, handling="recovered") for each in faults.split(",")],
        usage=usage or Usage(),
    )


def spoiled(result):
    return result.model_copy(update={"verdict": "error", "axes": dict.fromkeys(AXES)})


def some(count, failing=0, **failure):
    """The first `failing` have the failure, which by default is a completion of 0."""
    failure = failure or {"completion": 0}
    return [trial(seed, **(failure if seed < failing else {})) for seed in range(count)]


def planned(scoreboard, **chosen):
    run_request = gate_request(str(scoreboard), Selection(**chosen))
    return run_request, PreparedRun(
        run_request, attach("reference"), Conditions(NOW, "memory")
    ).checked_plan()


def concluded(plan, trials, baseline=None):
    return conclude(LISTED, plan, [(each, 0) for each in trials], baseline=baseline)
