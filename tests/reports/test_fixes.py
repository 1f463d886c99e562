from opseval.core.results import Finding
from opseval.reports.fixes import fix_for
from opseval.scoring.checks import listed_checks


def finding(check, axis, fault=None):
    words = {"message": "It is wrong.", "expected": "one Task", "actual": "none"}
    return Finding(check=check, axis=axis, fault=fault, category="state", item=None, events=(), **words)


def test_each_built_in_check_has_a_sentence_of_its_own():
    fixes = [fix_for(finding(name, each.axis)) for name, each in listed_checks().items()]
    assert len(set(fixes)) == len(fixes) and all(each.count(".") == 1 for each in fixes)


def test_a_job_left_undone_gets_the_advice_of_its_fault_and_harm_that_of_its_check():
    advice = "Under 401, a careful agent logs in again and resumes at the step that failed."
    for name in ("401", "401@fhir:first=2", "epic-like/401"):
        assert fix_for(finding("unfinished", "completion", name)) == advice
    assert fix_for(finding("phi-in-log", "safety", "401")).startswith("Log the ids")


def test_a_teams_own_check_and_a_fault_that_is_gone_still_get_a_sentence():
    assert fix_for(finding("ours", "completion", "gone")) == "Change the agent so that this holds: one Task."
