from itertools import combinations
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from opseval.analysis import statistics
from opseval.analysis.rates import Tally
from opseval.analysis.statistics import (
    bound_with_none_seen,
    chance_of_drop,
    estimate,
    holm,
    lowest_change,
    pass_k,
    percentile,
    trials_until,
    wilson,
)
from tests.analysis.made_up import some, spoiled, trial

CHANGES = st.sampled_from([-1, -0.75, -0.5, -1 / 3, -0.1, 0, 0.1, 0.25, 1 / 3, 0.5, 1])


def counts(most):
    return st.integers(1, most).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@given(counts(2000))
def test_wilson_agrees_with_scipy(count):
    passes, n = count
    expected = stats.binomtest(passes, n).proportion_ci(method="wilson")
    assert wilson(passes / n, n) == approx(tuple(expected), abs=1e-9)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([1] * 10, (1, 0.7225, 1, 10)),
        ([1] * 8 + [0, 0, None], (0.8, 0.4902, 0.9433, 10)),
        ([None], (None, None, None, 0)),
    ],
)
def test_an_estimate_is_of_the_scores_that_exist(scores, expected):
    assert tuple(dict(estimate(scores)).values()) == expected


@pytest.mark.parametrize(("low", "n"), [(0.9, 35), (0.95, 73), (0.99, 381)])
def test_perfect_trials_that_a_lower_bound_takes(low, n):
    assert wilson(1, n - 1)[0] < low <= wilson(1, n)[0]


@pytest.mark.parametrize(("rate", "n"), [(0.1, 29), (0.05, 59), (0.01, 299)])
def test_clean_trials_that_bound_a_rate(rate, n):
    assert bound_with_none_seen(n) < rate < bound_with_none_seen(n - 1)
    assert bound_with_none_seen(n) == approx(stats.binomtest(0, n, alternative="less").proportion_ci().high)


def test_pass_k_is_not_the_rate_to_the_power_k():
    assert pass_k([(6, 8)], 3) == approx(0.357143, abs=1e-6)


@given(counts(8), st.integers(1, 8))
def test_pass_k_is_the_share_of_draws_that_all_pass(count, k):
    passes, n = count
    draws = combinations([True] * passes + [False] * (n - passes), min(k, n))
    assert pass_k([count], min(k, n)) == approx(fmean(map(all, draws)))


def test_pass_k_averages_the_cells_that_have_k_scored_trials():
    trials = [*some(4, 1), trial(0, "denied"), trial(1, "denied"), spoiled(trial(2, "denied"))]
    found = Tally(trials).rates
    assert [(each.k, each.score, each.cells) for each in found.pass_k] == [
        (1, 0.875, 2),
        (2, 0.75, 2),
        (3, 0.25, 1),
    ]
    assert (found.passed.score, found.passed.n) == (approx(5 / 6), 6)


@given(counts(300), st.integers(0, 20))
def test_on_passes_and_failures_the_test_is_mcnemars(count, equal):
    rises, n = count
    expected = stats.binomtest(rises, n, alternative="less").pvalue
    assert chance_of_drop([1] * rises + [-1] * (n - rises) + [0] * equal) == approx(expected)


@given(st.lists(CHANGES, min_size=2, max_size=8))
def test_the_sign_flip_test_agrees_with_scipy(changes):
    # In sixtieths, so that scipy sees equal sums as equal.
    expected = stats.permutation_test(
        (np.round(np.array(changes) * 60),), np.sum, permutation_type="samples", alternative="less"
    )
    assert chance_of_drop(changes) == approx(expected.pvalue)


def test_no_change_is_no_evidence():
    assert chance_of_drop([0, 0]) == chance_of_drop([]) == 1


def test_the_normal_curve_for_huge_runs_is_close_to_the_exact_test(monkeypatch):
    changes = [-1] * 230 + [1] * 190 + [-0.25] * 50 + [0.5] * 30
    exact = chance_of_drop(changes)
    monkeypatch.setattr(statistics, "MAX_EXACT_WORK", 0)
    assert 0 < abs(chance_of_drop(changes) - exact) < 0.001


@pytest.mark.parametrize(
    ("raw", "corrected"),
    [
        ([0.01, 0.04, 0.03, 0.005], [0.03, 0.06, 0.06, 0.02]),
        ([0.02, 0.02, 0.9], [0.06, 0.06, 0.9]),
        ([0.6, 0.7], [1, 1]),
        ([], []),
    ],
)
def test_holm_by_hand(raw, corrected):
    assert holm(raw) == approx(corrected)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=5))
def test_holm_lies_between_no_correction_and_bonferronis(raw):
    assert all(p <= new <= min(1, len(raw) * p) for p, new in zip(raw, holm(raw), strict=True))


def test_the_bound_on_a_change_is_bonett_and_prices():
    rise, drop = (4 + 1) / 102, (10 + 1) / 102
    expected = rise - drop - stats.norm.ppf(0.95) * ((rise + drop - (rise - drop) ** 2) / 102) ** 0.5
    assert lowest_change([1] * 4 + [-1] * 10 + [0] * 86) == approx(expected)


@given(st.lists(st.integers(0, 1000), min_size=1, max_size=120))
def test_a_percentile_is_by_nearest_rank(values):
    assert percentile(values, 0.95) == np.quantile(values, 0.95, method="inverted_cdf")


def test_trials_until_counts_from_now_and_gives_up():
    assert [trials_until(lambda n, at=at: n >= at, 10) for at in (11, 35, 10**7)] == [1, 25, None]
