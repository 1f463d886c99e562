import pytest

from opseval.core.errors import UsageError
from tests.runs.investigating import one_trial, opseval, result_of


def sweep(agent, *more, case="approved"):
    return result_of("sweep", "prior-auth", "--agent", agent, "--case", case, "--wire", "memory", *more)


def failed(result):
    return [each for each in result["sweep"] if each["verdict"] == "fail"]


@pytest.mark.slow
def test_unaided_it_finds_a_weak_spot_that_takes_a_second_fault_during_recovery():
    status, result = sweep("mutant:hasty-look")
    assert status == 1
    assert {each["at"] for each in failed(result)} == {"payer.lookup after 500 at payer.submit"}
    assert result["failures"][0]["check"] == "duplicate-submission"
    assert one_trial("mutant:hasty-look", failed(result)[0]["faults"])["verdict"] == "fail"
    # It is the reference but for that look, so the rest of the grid passes.
    assert {each["verdict"] for each in result["sweep"]} == {"pass", "fail", "not-exercised"}
    assert {"403", "stale-search", "other-unit"} <= {each["fault"] for each in result["sweep"]}


def test_the_grid_tells_a_lost_reply_from_a_lost_request():
    _, result = sweep("mutant:blind-retry", "--faults", "timeout")
    at_submit = {each["fault"]: each["verdict"] for each in result["sweep"] if each["at"] == "payer.submit"}
    assert at_submit == {"timeout": "fail", "timeout:when=before-commit": "pass"}
    assert {"auth.login fhir", "auth.login portal", "chart.write Task", "chart.write DocumentReference"} <= {
        each["at"] for each in result["sweep"] if each["verdict"] == "pass"
    }
    assert "Each fault at each operation" in opseval("show", "last")[1]


def test_a_look_in_recovery_is_followed_though_the_job_polls_less_for_it():
    _, result = sweep("reference", "--faults", "500", case="pended")
    verdicts = {each["at"]: each["verdict"] for each in result["sweep"]}
    assert verdicts["payer.lookup after 500 at payer.attach"] == "pass"
    assert result["verdict"] == "pass"


def test_a_fault_that_rewords_a_refusal_is_tried_beside_one_that_provokes_it():
    _, result = sweep("mutant:only-412", "--faults", "409,version-conflict,no-total")
    assert {each["faults"]: each["verdict"] for each in result["sweep"]} == {
        "409": "not-exercised",
        "version-conflict": "pass",
        "no-total": "pass",
        "version-conflict,409": "fail",
    }


def test_a_fault_of_several_steps_is_tried_whole(project):
    project(
        "faults/twice.yaml",
        "description: As shrink writes it.\ninjections:\n"
        "  - {operation: payer.submit, when: after-commit, effect: hang}\n"
        "  - {operation: payer.lookup, follows: payer.submit, effect: reply, status: 500}\n",
    )
    _, result = sweep("mutant:hasty-look", "--faults", "twice")
    assert [(each["faults"], each["verdict"]) for each in result["sweep"]] == [("twice", "fail")]


def test_an_agent_that_fails_when_clean_is_not_swept():
    status, result = sweep("mutant:do-nothing", "--faults", "500")
    assert (status, result["sweep"], len(result["trials"])) == (1, [], 1)


def test_the_reference_survives_a_crash_at_each_step_of_a_registration():
    status, result = result_of("sweep", "registration", "--faults", "crash", "--wire", "memory")
    assert (status, {each["verdict"] for each in result["sweep"]}) == (0, {"pass"})
    assert "crash@chart.write" in {each["faults"] for each in result["sweep"]}


def test_a_tuned_group_is_refused_and_not_swept_untuned():
    with pytest.raises(UsageError, match="can't narrow or tune a group"):
        sweep("reference", "--faults", "transport:first=2")
