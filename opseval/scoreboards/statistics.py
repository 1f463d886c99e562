"""Honest intervals for small numbers of trials."""

from collections.abc import Iterable
from math import sqrt
from statistics import NormalDist, fmean

from opseval.results import Estimate

Z_95 = NormalDist().inv_cdf(0.975)


def estimate(scores: Iterable[float | None]) -> Estimate:
    """The mean of the scores that exist, with Wilson's interval, which holds up when failures are rare."""
    present = [score for score in scores if score is not None]
    if not present:
        return Estimate(score=None, low=None, high=None, n=0)
    mean, n = fmean(present), len(present)
    centre = mean + Z_95**2 / (2 * n)
    margin = Z_95 * sqrt(mean * (1 - mean) / n + Z_95**2 / (4 * n**2))
    low, high = (round(abs(centre + sign * margin) / (1 + Z_95**2 / n), 4) for sign in (-1, 1))
    return Estimate(score=mean, low=low, high=high, n=n)
