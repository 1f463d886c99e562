import pytest

from tests.analysis.simulation import simulate

RUNS = 200
KINDS = ["unfinished", "mixed"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_an_agent_compared_with_itself_is_seldom_a_regression(kind):
    shares = simulate(kind, 0.95, RUNS)
    assert shares["comparison fail"] <= 0.05
    assert shares["gate pass"] >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_release_catches_a_drop_from_95_to_85_percent(kind):
    assert simulate(kind, 0.85, RUNS)["comparison fail"] >= 0.8
