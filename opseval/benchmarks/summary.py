"""What a benchmark's trials come to."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from opseval.analysis.statistics import estimate, percentile
from opseval.core.cells import CLEAN, set_name
from opseval.core.results import Benchmark, BenchmarkRow, Estimate, Figures, TrialResult
from opseval.store.plans import BenchmarkPlan

RESAMPLES = 1000
ALL = "all"


def summarize(plan: BenchmarkPlan, trials: Sequence[TrialResult]) -> Benchmark:
    scored = [each for each in trials if each.score is not None]
    clean = [each for each in scored if set_name(each.fault_set) == CLEAN]
    faulted = [each for each in scored if set_name(each.fault_set) != CLEAN]
    return Benchmark(
        **dict(_figures(plan, faulted or clean)),
        name=plan.name,
        tasks=plan.tasks,
        model_graded=bool(plan.models),
        models=plan.models,
        clean=_figures(plan, clean) if faulted else None,
    )


def _figures(plan: BenchmarkPlan, trials: Sequence[TrialResult]) -> Figures:
    rows = _by_tag(trials, plan.has_rubrics) if plan.models else _by_category(trials)
    kinds = {each.name: each.score for each in rows if each.name in ("query", "action")}
    return Figures(score=rows[0].score, low=rows[0].low, high=rows[0].high, rows=tuple(rows), **kinds)


def _by_category(trials: Sequence[TrialResult]) -> list[BenchmarkRow]:
    groups: dict[str, list[TrialResult]] = {ALL: list(trials), "query": [], "action": []}
    # The shorter names first, so that task10 follows task9.
    for trial in sorted(trials, key=lambda each: (len(_category(each)), _category(each))):
        groups["action" if trial.marks["action"] else "query"].append(trial)
        groups.setdefault(_category(trial), []).append(trial)
    return [
        BenchmarkRow(
            name=name,
            **dict(estimate(each.score for each in some)),
            chart=estimate(each.marks["chart"] for each in some).score,
            do_nothing=estimate(each.marks["do-nothing"] for each in some).score,
        )
        for name, some in groups.items()
    ]


def _category(trial: TrialResult) -> str:
    return trial.case.partition("_")[0]


def _by_tag(trials: Sequence[TrialResult], has_rubrics: bool) -> list[BenchmarkRow]:
    tags = defaultdict(list)
    for trial in trials:
        for tag, score in trial.marks.items():
            tags[tag].append(score)
    groups = [(ALL, [each.score or 0 for each in trials]), *sorted(tags.items())]
    mean_of = clipped_mean if has_rubrics else estimate
    return [BenchmarkRow(name=name, **dict(mean_of(scores))) for name, scores in groups]


def clipped_mean(scores: Iterable[float]) -> Estimate:
    """Returns the mean clipped to between 0 and 1, with a seeded percentile bootstrap's interval.

    HealthBench clips the mean, and no single score.
    """
    values = list(scores)
    if not values:
        return estimate(())
    source = random.Random(0)
    means = [fmean(source.choices(values, k=len(values))) for _ in range(RESAMPLES)]
    score, low, high = (
        min(1, max(0, each)) for each in (fmean(values), percentile(means, 0.025), percentile(means, 0.975))
    )
    return Estimate(score=score, low=round(low, 4), high=round(high, 4), n=len(values))
