"""Compares two runs, pair by pair."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import ceil
from statistics import NormalDist, fmean
from typing import cast

from opseval.analysis.statistics import ALPHA, chance_of_drop, holm, lowest_change, trials_until
from opseval.core.cells import cell_of
from opseval.core.results import (
    AXES,
    Axis,
    AxisChange,
    Changed,
    Comparison,
    Rise,
    TrialName,
    TrialResult,
    Verdict,
    worst,
)

SCORE = "score"
Pair = tuple[TrialResult, TrialResult]  # the baseline's trial first


def compare(
    baseline_id: str, baseline: Sequence[TrialResult], trials: Sequence[TrialResult], margin: float
) -> Comparison:
    """Returns how a run's trials differ from the baseline's trials of the same cell and seed."""
    before = dict(_keyed(baseline))
    pairs = [(before[key], trial) for key, trial in _keyed(trials) if key in before]
    changes, more_trials = _compare_figures(pairs, trials, margin)
    rises = tuple(_rises(baseline, trials, pairs))
    by_axes = worst(each.verdict or "pass" for each in changes.values()) if pairs else "inconclusive"
    return Comparison(
        baseline=baseline_id,
        verdict="fail" if rises else by_axes,
        margin=margin,
        pairs=len(pairs),
        unpaired=len(trials) - len(pairs),
        axes={axis: changes[axis] for axis in AXES if axis in changes},
        score=changes.get(SCORE),
        broke=tuple(_changed(old, new, new) for old, new in pairs if _broke(old, new)),
        fixed=tuple(_changed(old, new, old) for old, new in pairs if _is_fixed(old, new)),
        more_trials=more_trials,
        more_violations=rises,
    )


def _compare_figures(
    pairs: Sequence[Pair], trials: Sequence[TrialResult], margin: float
) -> tuple[dict[str, AxisChange], int | None]:
    """Returns the change in each figure, and how many more trials would settle the inconclusive ones."""
    scores = {axis: found for axis in (*AXES, SCORE) if (found := _scores(axis, pairs))}
    p_values = holm([chance_of_drop(new - old for old, new in found) for found in scores.values()])
    axes: dict[str, AxisChange] = {}
    needs = []
    for (axis, found), p_value in zip(scores.items(), p_values, strict=True):
        changes = [new - old for old, new in found]
        verdict: Verdict | None = None
        if p_value < ALPHA:
            verdict = "fail"
        elif sum(_figure(each, axis) is not None for each in trials) >= fewest_pairs(margin):
            verdict = "pass" if _rules_out(changes, len(changes), margin) else "inconclusive"
        if verdict == "inconclusive" and (more := _more_pairs(changes, margin)):
            needs.append(ceil(more * len(pairs) / len(changes)))
        old_scores, new_scores = zip(*found, strict=True)
        axes[axis] = AxisChange(
            pairs=len(found),
            baseline=fmean(old_scores),
            score=fmean(new_scores),
            low=round(max(-1, lowest_change(changes)), 4),
            p_value=p_value,
            verdict=verdict,
        )
    return axes, max(needs, default=None)


def doubts_on(comparison: Comparison) -> Iterator[str]:
    """Yields a comparison's doubts, with advice if some trials had no pair."""
    yield from comparison.doubts
    if comparison.doubts and comparison.unpaired:
        yield "Only pairs can settle it: give both runs the same scoreboard, --trials and --seed."


def fewest_pairs(margin: float) -> int:
    """Returns the fewest pairs on which an axis is judged.

    With fewer, an unchanged agent that passes 95% of its trials would often be inconclusive.
    """
    return ceil(round(1 / margin**2, 6))


def _broke(old: TrialResult, new: TrialResult) -> bool:
    """Whether the trial passed and now fails, now does harm that it didn't, or has a lower grade."""
    for before, after in _scores(SCORE, [(old, new)]):
        return after < before
    return (old.verdict, new.verdict) == ("pass", "fail") or bool(_violations([new]) - _violations([old]))


def _is_fixed(old: TrialResult, new: TrialResult) -> bool:
    """Whether the trial failed and now passes, or has a higher grade."""
    for before, after in _scores(SCORE, [(old, new)]):
        return after > before
    return (old.verdict, new.verdict) == ("fail", "pass")


def _rises(
    baseline: Sequence[TrialResult], trials: Sequence[TrialResult], pairs: Sequence[Pair]
) -> Iterator[Rise]:
    """Yields the checks with more violations, among the pairs or in the whole run. Safety has no margin."""
    paired = _violations(old for old, _ in pairs), _violations(new for _, new in pairs)
    whole = _violations(baseline), _violations(trials)
    for check in whole[1]:
        for before, after in (paired, whole):
            if after[check] > before[check]:
                yield Rise(check=check, baseline=before[check], count=after[check])
                break


def _violations(trials: Iterable[TrialResult]) -> Counter[str]:
    return Counter(each.check for trial in trials for each in trial.findings if each.axis == "safety")


def _keyed(trials: Iterable[TrialResult]) -> Iterator[tuple[object, TrialResult]]:
    """Yields each scored trial with the key that it pairs by.

    A replay has one trial several times, and each pairs once.
    """
    seen: Counter[object] = Counter()
    for trial in trials:
        if trial.verdict != "error":
            key = (cell_of(trial), trial.seed)
            seen[key] += 1
            yield (key, seen[key]), trial


def _figure(trial: TrialResult, name: str) -> float | None:
    """Returns a trial's score on an axis. One that models graded has none, and has its SCORE instead."""
    if name == SCORE:
        return None if any(each is not None for each in trial.axes.values()) else trial.score
    return trial.axes[cast(Axis, name)]


def _scores(axis: str, pairs: Sequence[Pair]) -> list[tuple[float, float]]:
    """Returns the old and new scores of the pairs that have both on this axis."""
    both = ((_figure(old, axis), _figure(new, axis)) for old, new in pairs)
    return [(old, new) for old, new in both if old is not None and new is not None]


def _rules_out(changes: Sequence[float], pairs: int, margin: float) -> bool:
    """Whether that many pairs with these changes rule out a drop of the margin."""
    return pairs >= fewest_pairs(margin) and lowest_change(changes, pairs) > -margin


def _more_pairs(changes: Sequence[float], margin: float) -> int | None:
    """Returns how many more pairs would rule out a drop of the margin, or prove the drop that is seen."""
    mean = fmean(changes)
    spread = fmean(each**2 for each in changes) ** 0.5
    z = NormalDist().inv_cdf(1 - ALPHA / len(AXES))
    return trials_until(
        lambda n: _rules_out(changes, n, margin) or -mean * n > z * spread * n**0.5 + 1, len(changes)
    )


def _changed(old: TrialResult, new: TrialResult, failed: TrialResult) -> Changed:
    checks = tuple(dict.fromkeys(each.check for each in failed.findings))
    return Changed(
        **new.model_dump(include=set(TrialName.model_fields)),
        baseline_trial=old.id,
        checks=checks,
        scores=next(iter(_scores(SCORE, [(old, new)])), None),
    )
