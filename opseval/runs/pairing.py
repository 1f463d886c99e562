"""Compares two stored runs, and refuses those whose trials can't be paired."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from opseval.analysis.comparison import compare, doubts_on
from opseval.analysis.verdict import rows_without_faults
from opseval.core.cells import cell_of
from opseval.core.errors import UsageError
from opseval.core.results import RunResult, run_verdict
from opseval.core.scoreboard import GateRules
from opseval.engine.plan import Planned
from opseval.runs.stored import Run
from opseval.store.records import RunPlan


def differences(baseline: RunPlan, plan: RunPlan) -> Iterator[str]:
    """Yields notes on how two runs differ. Raises a UsageError if like would not be paired with like."""
    if baseline.soak or plan.soak:
        raise UsageError("a soak's trials are random, so they don't pair; its own report has the trend")
    if baseline.benchmark and plan.benchmark and plan.benchmark.models:
        counts = baseline.benchmark.tasks, plan.benchmark.tasks
        if counts[0] != counts[1]:
            raise UsageError(
                f"the runs have {counts[0]} and {counts[1]} cases; give both the same --cases and --limit"
            )
    advice = "so their trials can't be paired; run the baseline's agent again for a new baseline"
    for name in sorted(baseline.scenarios.keys() & plan.scenarios.keys()):
        old, new = (each.scenarios[name].version for each in (baseline, plan))
        if old != new:
            raise UsageError(
                f"the runs have different versions of the scenario {name} ({old} and {new}), {advice}"
            )
    for name in sorted(baseline.fault_sets.keys() & plan.fault_sets.keys()):
        one, other = (
            {fault.name: fault.injections for fault in each.fault_sets[name]} for each in (baseline, plan)
        )
        if one != other:
            raise UsageError(f"the runs have different versions of the faults {name}, {advice}")
    if dict(baseline.cells).keys().isdisjoint(dict(plan.cells)):
        raise UsageError("the runs share no scenario, case and faults, so no trials pair; check the baseline")
    for what, old, new in (
        ("opseval", baseline.version, plan.version),
        ("the agent", baseline.agent, plan.agent),
        ("the profile", baseline.profile.name, plan.profile.name),
        ("pace", baseline.profile.pace, plan.profile.pace),
        ("the wire", baseline.wire, plan.wire),
    ):
        if old != new:
            yield f"The baseline ran with {what} {old}, and this run with {new}."
    if baseline.benchmark and plan.benchmark:
        for role, model in list(plan.benchmark.models.items())[1:]:  # the first is the agent
            before = baseline.benchmark.models.get(role)
            if before != model:
                yield f"The baseline's {role} was {before}, and this run's is {model}. That moves scores."
    if baseline.profile.name == plan.profile.name and baseline.profile.quirks != plan.profile.quirks:
        yield f"The faults of the profile {plan.profile.name} have changed since the baseline."


def check_pairs(baseline: RunResult, planned: Sequence[Planned]) -> None:
    """Raises a UsageError if no planned trial would pair with one of the baseline's."""
    scored = {(cell_of(each), each.seed) for each in baseline.trials if each.verdict != "error"}
    if not scored:
        raise UsageError(f"the baseline {baseline.run} has no scored trial, so none can pair; choose another")
    if scored.isdisjoint((each.cell, each.seed) for each in planned):
        raise UsageError(
            f"no trial would pair with one of the baseline's, whose seeds start at "
            f"{min(seed for _, seed in scored)}; give this run the same --seed, cases and faults"
        )


def compare_runs(baseline: Run, run: Run) -> Run:
    """Returns the second run, judged only on how it differs from the first."""
    notes = tuple(differences(baseline.plan, run.plan))
    margin = (run.plan.standard or GateRules()).margin
    comparison = compare(baseline.result.run, baseline.result.trials, run.result.trials, margin)
    if not comparison.pairs:
        raise UsageError("no trials of these runs pair; they need the same scenario, case, faults and seed")
    doubts = list(doubts_on(comparison))
    planned = run.result.trial_count
    unsettled = planned - sum(each.verdict != "error" for each in run.result.trials)
    if unsettled:
        doubts.append(f"{unsettled} of {planned} trials ended in an error or were not run.")
    else:
        doubts += rows_without_faults(run.plan, run.result.trials)
    verdict = run_verdict([comparison.verdict], doubts)
    more = max(unsettled, comparison.more_trials or 0) or None
    return replace(run, baseline=baseline).having(
        verb="compare",
        verdict=verdict,
        doubts=tuple(doubts),
        more_trials=more if verdict == "inconclusive" else None,
        notes=notes,
        rules=(),
        waived=(),
        failures=tuple(each.model_copy(update={"waived": 0}) for each in run.result.failures),
        comparison=comparison,
        replayed=None,
        sweep=None,
        shrunk=None,
    )
