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
from opseval.core.results import RunResult, TrialResult, Verdict, run_verdict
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
    """With no scoreboard, every trial must pass. `planned` counts any batches after the plan's first.

    Each trial comes with the run's elapsed seconds at its end. `previous` is the soak before this one.
    """
    standard, today = plan.standard or GateRules(), datetime.now(UTC).date()
    read = RunTotals(WaiverFilter(standard.waivers, today), SoakTrend(run.trial_count) if plan.soak else None)
    for trial, elapsed_seconds in timed:
        read.add(trial, elapsed_seconds)
    planned = max(planned, read.count, plan.trial_count)
    errors, unsettled = read.count - len(read.all), planned - len(read.all)
    rules = tuple(gate.judge(read.as_judged, standard, dict(plan.cells), unsettled)) if plan.standard else ()
    verdicts: list[Verdict] = [each.verdict for each in rules]
    if not plan.standard and read.all.passes[False]:
        verdicts.append("fail")
    comparison = None
    if baseline:
        before = list(map(WaiverFilter(standard.waivers, today), baseline.trials))
        comparison = compare(baseline.run, before, [judged for _, judged in read.pairs], standard.margin)
        verdicts.append(comparison.verdict)

    doubts, notes = list(doubts), [*plan.notes, *notes]
    if is_capped and read.usd is None:
        notes.append("--max-usd had no effect, since the agent reported no cost.")
    if errors:
        doubts.append(f"{errors} of {planned} trials ended in an error that was not the agent's.")
    if planned > read.count:
        doubts.append(f"{planned - read.count} of {planned} trials were not run.")
    elif unmet := never_fired((fault for some in plan.fault_sets.values() for fault in some), read.fired):
        if plan.faults_must_fire:
            doubts += [f"The fault {name} fired in no trial: the agent never met it." for name in unmet]
        else:
            notes.append(f"These faults fired in no trial, so the agent never met them: {', '.join(unmet)}.")
    if planned == read.count:
        doubts += rows_without_faults(plan, [each for each, _ in read.pairs])
    if read.course and (missed := read.course.canaries["missed"]):
        doubts.append(
            f"The known-bad canary got through {counted(missed, 'time')}, so no pass can be trusted."
        )
    doubts += [
        f"The rule on {each.name} is not settled: it wants {each.expected}, and has {each.actual}."
        for each in rules
        if each.verdict == "inconclusive"
    ]
    doubts += doubts_on(comparison) if comparison else ()
    verdict = run_verdict(verdicts, doubts)
    needs = [unsettled, *(each.more_trials for each in rules), comparison.more_trials if comparison else None]
    notes += read.remarks()
    if plan.left_out:
        notes.append(f"Left out, since the offered systems can't finish them: {', '.join(plan.left_out)}.")
    trials, failures, soak = [each for each, _ in read.pairs], read.causes.ranked, None
    if plan.soak and read.course:
        trials, failures = (
            [*read.causes.firsts.values(), *read.errors.values()],
            new_first(failures, previous),
        )
        soak = read.course.summary(plan.soak, run.run, run.started, read.all, previous)
    figures = None
    if plan.benchmark and (summary := registry().first(lambda each: each.benchmarks)):
        figures = summary.figures(plan.benchmark, trials)
        notes += summary.notes(trials)
    return RunResult(
        **run.model_dump(include={"run", "started"}),
        **plan.model_dump(include={"verb", "name", "agent", "labels", "version", "now", "left_out"}),
        proxy=plan.profile.name,
        pace=plan.profile.pace,
        verdict=verdict,
        doubts=tuple(doubts),
        more_trials=max(filter(None, needs), default=None) if verdict == "inconclusive" else None,
        notes=tuple(notes),
        axes=read.all.axes,
        rates={"all": read.all.rates, "clean": read.clean.rates, "faulted": read.faulted.rates},
        rules=rules,
        waived=tuple(each.id for each, judged in read.pairs if judged is not each),
        comparison=comparison,
        benchmark=figures,
        soak=soak,
        reruns=read.totals["reruns"],
        trial_count=planned,
        failures=failures,
        trials=tuple(trials),
    )


def rows_without_faults(plan: RunPlan, trials: Sequence[TrialResult]) -> Iterator[str]:
    """A doubt for each row of the scoreboard that was to test resilience, and in which no fault fired."""
    faulted = {cell_of(trial) for trial in trials if any(each.fired for each in trial.faults)}
    for row in plan.faulted_rows:
        if any((row.scenario, case, row.faults) in faulted for case in row.cases):
            continue
        if not all(each.needs_mistake for each in plan.fault_sets[row.faults]):
            yield (
                f"No fault fired in row {row.number} ({row.scenario} with faults {row.faults}), so it tested "
                "no resilience. Give it faults that this agent meets, or `must_fire: false`."
            )
