"""Gives a run its verdict, from its plan and its trials' results."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from opseval.faults.catalogue import CLEAN, set_name
from opseval.faults.fault import never_fired
from opseval.models import counted
from opseval.results import RunResult, TrialResult, Verdict, worst
from opseval.scoreboards import gate, waivers
from opseval.scoreboards.benchmarks import summarize
from opseval.scoreboards.comparison import compare, doubts_on
from opseval.scoreboards.rates import rates
from opseval.scoreboards.scoreboard import Standard
from opseval.store.records import Plan
from opseval.store.store import Listed


def conclude(
    run: Listed,
    plan: Plan,
    trials: Sequence[TrialResult],
    *,
    planned: int = 0,
    baseline: RunResult | None = None,
    doubts: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> RunResult:
    """With no scoreboard, every trial must pass. `planned` counts any batches after the plan's first."""
    planned = max(planned, len(trials), sum(count for _, count in plan.cells))
    standard, today = plan.standard or Standard(), datetime.now(UTC).date()
    judged = waivers.waive(trials, standard.waivers, today)
    rules = tuple(gate.judge(judged, standard, dict(plan.cells))) if plan.standard else ()
    verdicts: list[Verdict] = [each.verdict for each in rules]
    if not plan.standard and any(each.verdict == "fail" for each in trials):
        verdicts.append("fail")
    comparison = baseline and compare(
        baseline.run, waivers.waive(baseline.trials, standard.waivers, today), judged, standard.margin
    )
    verdicts += [comparison.verdict] if comparison else []

    errors = sum(each.verdict == "error" for each in trials)
    unsettled = planned - len(trials) + errors
    fired = {fault.name for trial in trials for fault in trial.faults if fault.fired}
    unmet = never_fired((fault for some in plan.fault_sets.values() for fault in some), fired)
    doubts, notes = list(doubts), [*plan.notes, *notes]
    if errors:
        doubts.append(f"{errors} of {planned} trials ended in an error that was not the agent's.")
    if planned > len(trials):
        doubts.append(f"{planned - len(trials)} of {planned} trials were not run.")
    else:
        lines = [f"The fault {name} fired in no trial: the agent never met it." for name in unmet]
        (doubts if plan.faults_must_fire else notes).extend(lines)
    doubts += [
        f"The rule on {each.name} is not settled: it wants {each.expected}, and has {each.actual}."
        for each in rules
        if each.verdict == "inconclusive"
    ]
    doubts += doubts_on(comparison) if comparison else ()
    verdict = worst([*verdicts, "inconclusive" if doubts else "pass"])
    needs = [unsettled, *(each.more_trials for each in rules), comparison.more_trials if comparison else None]
    clean = [each for each in trials if set_name(each.fault_set) == CLEAN]
    faulted = [each for each in trials if set_name(each.fault_set) != CLEAN]
    overall = rates(trials)
    return RunResult(
        **run.model_dump(include={"run", "started"}),
        **plan.model_dump(include={"verb", "name", "agent", "labels", "version", "now", "left_out"}),
        proxy=plan.profile.name,
        pace=plan.profile.pace,
        verdict=verdict,
        doubts=tuple(doubts),
        more_trials=max(filter(None, needs), default=None) if verdict == "inconclusive" else None,
        notes=(*notes, *waivers.notes_on(trials, standard.waivers, today), *_remarks(plan, trials)),
        axes=overall.axes,
        rates={"all": overall, "clean": rates(clean), "faulted": rates(faulted)},
        rules=rules,
        waived=tuple(old.id for old, new in zip(trials, judged, strict=True) if new is not old),
        comparison=comparison,
        benchmark=plan.benchmark and summarize(plan.benchmark, trials),
        trial_count=planned,
    )


def _remarks(plan: Plan, trials: Sequence[TrialResult]) -> Iterator[str]:
    for check in dict.fromkeys(check for each in trials for check in each.not_judged):
        yield f"Not judged: {check}, since no log was captured."
    if late := sum(each.usage.late_requests for each in trials):
        yield f"{counted(late, 'request')} about an earlier trial came late, and counted in none."
    if invalid := sum(bool(each.marks.get("invalid-fhir")) for each in trials):
        yield (
            f"In {counted(invalid, 'trial')} the agent sent the invalid FHIR that the original rules demand. "
            "Only this benchmark's server takes it."
        )
    if plan.left_out:
        yield f"Left out, since the offered systems can't finish them: {', '.join(plan.left_out)}."
    tokens, usd = (sum(getattr(each.usage, name) or 0 for each in trials) for name in ("tokens", "usd"))
    if tokens or usd:
        spent = [counted(tokens, "token")] * bool(tokens) + [f"${usd:,.2f}"] * bool(usd)
        yield f"The agent reported {' and '.join(spent)}."
