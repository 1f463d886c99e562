"""A sample of the generated changes. `opseval check --full` runs them all."""

from collections import Counter

import pytest

from opseval.health.changes.added import smallest
from opseval.health.changes.trials import changes_of, try_change
from opseval.health.formats.fhir.definitions import resource_types
from opseval.health.formats.fhir.validation import validate
from opseval.health.scoring.checks import results
from opseval.reports.self_test import summarize
from tests.harness import NOW


def first_of_each_kind(scenario, case):
    return list({each.kind: each for each in reversed(list(changes_of(scenario, case, NOW)))}.values())


@pytest.mark.parametrize(
    ("scenario", "case", "kinds"),
    [("prior-auth", "approved", 12), ("prior-auth-pas", "pended", 10), ("registration", "new", 5)],
)
def test_one_change_of_each_kind_gets_the_right_verdict(scenario, case, kinds):
    tried = [(each, try_change(each, NOW)) for each in first_of_each_kind(scenario, case)]
    result = summarize([], {}, [], tried)
    assert (result.problems, len(result.changes)) == ((), kinds)


def test_a_scorer_that_overlooks_something_is_found_out(monkeypatch):
    shifts = [each for each in changes_of("eligibility", "active", NOW) if each.kind == "shift a date"]
    assert Counter(try_change(each, NOW).outcome for each in shifts) == {"caught": 3}
    monkeypatch.setattr(results._Comparison, "verdicts", lambda self: iter(()))
    result = summarize([], {}, [], [(each, try_change(each, NOW)) for each in shifts])
    assert (result.verdict, result.changes[0].missed) == ("fail", 1)


def test_the_resource_that_is_added_is_valid_for_every_type():
    for kind in resource_types():
        assert validate({"resourceType": kind, **smallest(kind)}) == []
