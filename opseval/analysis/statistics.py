"""Honest intervals and tests for small numbers of trials."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from math import ceil, comb, fsum, gcd, sqrt
from statistics import NormalDist, fmean

from opseval.core.results import Estimate

ALPHA = 0.05
Z_TWO_SIDED = NormalDist().inv_cdf(1 - ALPHA / 2)
Z_ONE_SIDED = NormalDist().inv_cdf(1 - ALPHA)
# Differences are counted in these steps, which hold halves, thirds, fifths, eighths and tenths exactly.
STEPS = 120
MAX_EXACT_WORK = 10**7  # about a second. Past it the pairs are so many that the normal curve fits.
MAX_NEEDED = 10**6


def estimate(scores: Iterable[float | None] | Counter[float]) -> Estimate:
    """Returns the mean of the scores that exist, with Wilson's interval, which suits rare failures."""
    counts = {score: count for score, count in Counter(scores).items() if score is not None}
    n = sum(counts.values())
    if not n:
        return Estimate(score=None, low=None, high=None, n=0)
    mean = fsum(score * count for score, count in counts.items()) / n
    low, high = wilson(mean, n)
    return Estimate(score=mean, low=round(low, 4), high=round(high, 4), n=n)


def wilson(mean: float, n: int) -> tuple[float, float]:
    """Returns the ends of Wilson's 95% interval."""
    z = Z_TWO_SIDED
    centre = mean + z**2 / (2 * n)
    margin = z * sqrt(mean * (1 - mean) / n + z**2 / (4 * n**2))
    return max(0, (centre - margin) / (1 + z**2 / n)), min(1, (centre + margin) / (1 + z**2 / n))


def bound_with_none_seen(n: int) -> float:
    """Returns the one-sided 95% upper bound on the rate of something that `n` trials never showed."""
    return float(1 - ALPHA ** (1 / n))


def pass_k(cells: Iterable[tuple[int, int]], k: int) -> float:
    """Returns the chance that `k` trials of one cell all pass, averaged over the cells.

    Each cell is its passes and its trials, of which it has at least `k`.
    """
    return fmean(comb(passes, k) / comb(trials, k) for passes, trials in cells)


def percentile(values: Sequence[float] | Counter[float], share: float) -> float:
    """Returns a percentile by nearest rank, so that it is a value that was seen."""
    counts = Counter(values)
    ranked = sorted(counts)
    running_totals = list(accumulate(counts[each] for each in ranked))
    return ranked[bisect_left(running_totals, ceil(share * counts.total()))]


def chance_of_drop(changes: Iterable[float]) -> float:
    """Returns the chance that the changes' sum would be this low, if a coin drew their signs.

    This is the one-sided sign-flip test. On scores of 0 and 1 it is McNemar's exact test.
    """
    steps = [step for change in changes if (step := round(change * STEPS))]
    unit = gcd(*steps) or 1
    sizes = [abs(step) // unit for step in steps]
    risen = sum(step // unit for step in steps if step > 0)
    if len(sizes) * risen > MAX_EXACT_WORK:
        return NormalDist(sum(sizes) / 2, sqrt(sum(size**2 for size in sizes)) / 2).cdf(risen + 0.5)
    chances = [1.0] + [0.0] * risen  # of each total of rises, as far as the one observed
    for size in sizes:
        chances = [(stay + rise) / 2 for stay, rise in zip(chances, [0.0] * size + chances, strict=False)]
    return min(1, sum(chances))


def holm(p_values: Sequence[float]) -> list[float]:
    """Returns the p-values, adjusted by Holm's method for being several."""
    ranked = sorted(p_values)
    scaled = [(len(ranked) - rank) * value for rank, value in enumerate(ranked)]
    return [min(1, max(scaled[: ranked.index(value) + 1])) for value in p_values]


def lowest_change(changes: Sequence[float], pairs: int | None = None) -> float:
    """Returns the one-sided 95% bound on the mean change, or what it would be with more `pairs` like these.

    One rise and one drop are added (Bonett and Price), so that a few equal pairs don't prove equality.
    """
    n = pairs or len(changes)
    mean = fmean(changes)
    squares = n * fmean(each**2 for each in changes) + 2
    centre = n * mean / (n + 2)
    return centre - Z_ONE_SIDED * sqrt((squares / (n + 2) - centre**2) / (n + 2))


def trials_until(settled: Callable[[int], bool], now: int) -> int | None:
    """Returns how many more trials than `now` make `settled` true, or None if no feasible number would."""
    more = bisect_left(range(now + 1, MAX_NEEDED), True, key=settled) + 1
    return more if now + more < MAX_NEEDED else None
