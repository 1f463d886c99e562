"""Gives a run its verdict, from its plan and its trials' results."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from opseval.analysis import gate
from opseval.analysis.comparison import compare, doubts_on
from opseval.analysis.soak_trend import SoakTrend, new_first
from opseval.analysis.totals import RunTotals
from opseval.analysis.waivers import WaiverFilter
from opseval.core.cells import cell_of
from opseval.core.models import counted
from opseval.core.registry import registry
from opseval.core.results import Comparison, Rule, RunResult, TrialResult, Verdict, run_verdict
from opseval.core.scoreboard import GateRules
from opseval.faults.fault import never_fired
from opseval.store.records import RunPlan
from opseval.store.store import RunListing


def conclude(
    run: RunListing,
    plan: RunPlan,
    timed: Iterable[tuple[TrialResult, float]],
    *,
    planned: int = 0,
    baseline: RunResult | None = None,
    previous: RunResult | None = None,
    doubts: Sequence[str] = (),
    notes: Sequence[str] = (),
    is_capped: bool = False,
) -> RunResult:
    """Returns a run's result. With no scoreboard, every trial must pass.

    Each trial comes with the run's elapsed seconds at its end. `planned` counts any batches after the plan's
    first. `previous` is the soak before this one.
    """
    standard = plan.standard or GateRules()
    today = datetime.now(UTC).date()
    trend = SoakTrend(run.trial_count) if plan.soak else None
    totals = RunTotals(WaiverFilter(standard.waivers, today), trend)
    for trial, elapsed_seconds in timed:
        totals.add(trial, elapsed_seconds)
    planned = max(planned, totals.count, plan.trial_count)
    unscored = planned - len(totals.all)

    rules: tuple[Rule, ...] = ()
    if plan.standard:
        rules = tuple(gate.judge(totals.as_judged, standard, dict(plan.cells), unscored))
    comparison = None
    if baseline:
        before = list(map(WaiverFilter(standard.waivers, today), baseline.trials))
        comparison = compare(baseline.run, before, totals.judged_trials, standard.margin)
    doubts = (*doubts, *_doubts_on_trials(plan, totals, planned), *_doubts_on_rules(rules, comparison))
    verdict = run_verdict(_verdicts(plan, totals, rules, comparison), doubts)

    result = RunResult(
        **run.model_dump(include={"run", "started"}),
        **plan.model_dump(include={"verb", "name", "agent", "labels", "version", "now", "left_out"}),
        proxy=plan.profile.name,
        pace=plan.profile.pace,
        verdict=verdict,
        doubts=doubts,
        more_trials=_more_trials(unscored, rules, comparison) if verdict == "inconclusive" else None,
        notes=(*plan.notes, *notes, *_notes(plan, totals, planned, is_capped)),
        axes=totals.all.axes,
        rates={"all": totals.all.rates, "clean": totals.clean.rates, "faulted": totals.faulted.rates},
        rules=rules,
        waived=tuple(totals.waived),
        comparison=comparison,
        reruns=totals.reruns,
        trial_count=planned,
        failures=totals.causes.ranked,
        trials=tuple(totals.trials),
    )
    return _with_benchmark(_with_soak(result, plan, totals, previous), plan)


def _verdicts(
    plan: RunPlan, totals: RunTotals, rules: Sequence[Rule], comparison: Comparison | None
) -> list[Verdict]:
    """Returns the verdicts that the run's own is made from."""
    verdicts: list[Verdict] = [each.verdict for each in rules]
    if not plan.standard and totals.all.passes[False]:
        verdicts.append("fail")
    if comparison:
        verdicts.append(comparison.verdict)
    return verdicts


def _doubts_on_trials(plan: RunPlan, totals: RunTotals, planned: int) -> Iterator[str]:
    """Yields the reasons why the trials that ran can't prove a pass."""
    if errors := totals.count - len(totals.all):
        yield f"{errors} of {planned} trials ended in an error that was not the agent's."
    if planned > totals.count:
        yield f"{planned - totals.count} of {planned} trials were not run."
    else:
        if plan.faults_must_fire:
            for name in _unmet_faults(plan, totals):
                yield f"The fault {name} fired in no trial: the agent never met it."
        yield from rows_without_faults(plan, totals.trials)
    if totals.trend and (missed := totals.trend.canaries["missed"]):
        yield f"The known-bad canary got through {counted(missed, 'time')}, so no pass can be trusted."


def _doubts_on_rules(rules: Sequence[Rule], comparison: Comparison | None) -> Iterator[str]:
    for rule in rules:
        if rule.verdict == "inconclusive":
            yield f"The rule on {rule.name} is not settled: it wants {rule.expected}, and has {rule.actual}."
    if comparison:
        yield from doubts_on(comparison)


def _more_trials(unscored: int, rules: Sequence[Rule], comparison: Comparison | None) -> int | None:
    """Returns about how many more trials would settle the run, if that is known."""
    needs = [unscored, *(each.more_trials for each in rules), comparison.more_trials if comparison else None]
    return max(filter(None, needs), default=None)


def _notes(plan: RunPlan, totals: RunTotals, planned: int, is_capped: bool) -> Iterator[str]:
    if is_capped and totals.usd is None:
        lack = "opseval.toml has no prices for the model" if plan.model_url else "the agent reported no cost"
        yield f"--max-usd had no effect, since {lack}."
    if planned == totals.count and not plan.faults_must_fire and (unmet := _unmet_faults(plan, totals)):
        yield f"These faults fired in no trial, so the agent never met them: {', '.join(unmet)}."
    yield from totals.remarks()
    if plan.left_out:
        yield f"Left out, since the offered systems can't finish them: {', '.join(plan.left_out)}."


def _unmet_faults(plan: RunPlan, totals: RunTotals) -> Sequence[str]:
    return never_fired((fault for some in plan.fault_sets.values() for fault in some), totals.fired)


def _with_soak(result: RunResult, plan: RunPlan, totals: RunTotals, previous: RunResult | None) -> RunResult:
    """Returns a soak's result with its trend, and with the first trial of each cause and each error."""
    if not (plan.soak and totals.trend):
        return result
    return result.model_copy(
        update={
            "soak": totals.trend.summary(plan.soak, result.run, result.started, totals.all, previous),
            "failures": new_first(result.failures, previous),
            "trials": (*totals.causes.firsts.values(), *totals.errors.values()),
        }
    )


def _with_benchmark(result: RunResult, plan: RunPlan) -> RunResult:
    """Returns a benchmark's result with the figures and notes that its plug-in gives."""
    if not plan.benchmark:
        return result
    summary = registry().first(lambda each: each.benchmarks)
    if not summary:
        return result
    figures = summary.figures(plan.benchmark, result.trials)
    notes = (*result.notes, *summary.notes(result.trials))
    return result.model_copy(update={"benchmark": figures, "notes": notes})


def rows_without_faults(plan: RunPlan, trials: Sequence[TrialResult]) -> Iterator[str]:
    """Yields a doubt for each scoreboard row that was to test resilience, and in which no fault fired."""
    faulted = {cell_of(trial) for trial in trials if any(each.fired for each in trial.faults)}
    for row in plan.faulted_rows:
        if any((row.scenario, case, row.faults) in faulted for case in row.cases):
            continue
        if not all(each.needs_mistake for each in plan.fault_sets[row.faults]):
            yield (
                f"No fault fired in row {row.number} ({row.scenario} with faults {row.faults}), so it tested "
                "no resilience. Give it faults that this agent meets, or `must_fire: false`."
            )
