import json
from datetime import UTC, datetime

import pytest
import simple_icd_10_cm

from opseval.core.clock import Clock
from opseval.core.events import Reported
from opseval.core.ids import Ids
from opseval.health.workflows.therapies.loading import built_in
from opseval.health.world import codes
from tests.harness import CASES, NOW, failures, run, scenario_named, served, trial


def build(case="approved", seed=0, salt="a"):
    return scenario_named("prior-auth").build(case, seed, Clock(NOW), Ids(salt))


def test_each_case_comes_to_the_decision_that_its_name_says():
    assert tuple(scenario_named("prior-auth").cases) == CASES
    for seed in range(5):
        reports = [
            next(e.report for e in trial(case=case, seed=seed).history if isinstance(e, Reported))
            for case in CASES
        ]
        decisions = [report.items[0].decision for report in reports]
        assert decisions == ["approved", "approved", "denied", "partial", "not-required", "approved", None]


@pytest.mark.parametrize(
    "now", [datetime(2028, 2, 29, 23, 59, 59, tzinfo=UTC), datetime(1990, 1, 1, tzinfo=UTC)]
)
def test_cases_hold_on_any_day(now):
    assert {trial(case=case, faults="timeout,429", now=now).result.verdict for case in CASES} == {"pass"}


def test_units_follow_the_field_example_and_survive_a_rounded_weight():
    therapy = built_in("infliximab").therapy
    weights = therapy.evidence[0].value.choices

    def units(weight, dose):
        return therapy.order.dose.units(dose, weight)

    assert units(70, 3) == 150
    assert all(
        units(weight - 0.9, dose) == units(weight + 0.9, dose) for weight in weights for dose in (3, 5, 10)
    )


def test_the_salt_changes_ids_and_nothing_else():
    one, other = (build(salt=salt).key.items[0] for salt in "ab")
    assert (
        one.patient != other.patient
        and one.order != other.order
        and one.request.member_id != other.request.member_id
    )
    assert one.request.model_dump(exclude={"member_id"}) == other.request.model_dump(exclude={"member_id"})
    assert one.on_file.keys() == other.on_file.keys()


def test_the_task_gives_away_neither_the_case_nor_the_faults():
    tasks = []
    for case in ("denied", "missing-evidence"):
        with served(case, "messy") as live:
            tasks.append(live.task)
    assert tasks[0]["handbook"] == tasks[1]["handbook"]
    assert not any(word in json.dumps(tasks[1]) for word in ("missing-evidence", "messy", "seed"))


def test_the_diagnosis_table_agrees_with_icd_10_cm():
    ours = [code for code in codes.built_in() if code.kind == "diagnosis"]
    theirs = [
        (simple_icd_10_cm.get_description(each.code), simple_icd_10_cm.is_leaf(each.code)) for each in ours
    ]
    assert [(each.description, each.billable) for each in ours] == theirs


def test_a_users_own_cases_are_solvable(project):
    path = project(
        "ours.yaml",
        """
        extends: prior-auth
        cases:
          never-tried: {methotrexate_weeks: 0}
          allergic: {methotrexate_weeks: 0, methotrexate_contraindicated: true, last_name: Åström}
          originator: {product: J1745, weight_kg: 100}
          exempt-and-unscreened: {tb_result: null, payer_exempts_product: true}
        settings: {writeback: note, payers: {primary: {id: 99123}}}
        """,
    )
    finished = run(scenario=path, faults=["timeout,messy"])
    assert (len(finished.result.trials), failures(finished)) == (11, [])
