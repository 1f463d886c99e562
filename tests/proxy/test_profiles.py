"""The dialects, against captures of the vendors' public sandboxes."""

import pytest
from fhir.resources.R4B.bundle import Bundle

from opseval.core.errors import UsageError
from opseval.proxy.profile import load_profile
from tests.harness import sample_json, served, trial


def captured(name):
    return sample_json(name)["body"]


def outcome_shapes(bundle):
    """All but the wording and the vendor's own code system."""
    return {
        (
            entry["fullUrl"][:9],
            issue["severity"],
            issue["code"],
            issue["details"]["coding"][0]["code"],
            *sorted(issue["details"]),
        )
        for entry in bundle["entry"]
        if entry["search"]["mode"] == "outcome"
        for issue in entry["resource"]["issue"]
    }


@pytest.mark.parametrize(
    ("capture", "query"),
    [
        ("epic/condition-empty-with-outcome.json", "Condition?category=health-concern"),
        ("epic/observation-lab.json", "Observation?code=5195-3"),
        ("epic/medicationrequest.json", "MedicationRequest?status=active"),
    ],
)
def test_an_epic_like_bundle_has_the_captured_shape(capture, query):
    theirs = captured(capture)
    with served(proxy="epic-like") as live:
        ours = live.fhir.get(f"{query}&patient={live.patient}").json()
    Bundle.model_validate(ours)
    assert (ours.keys(), ours["total"], outcome_shapes(ours)) == (
        theirs.keys(),
        theirs["total"],
        outcome_shapes(theirs),
    )
    for one, other in zip(ours["entry"], theirs["entry"], strict=True):
        assert one["search"] == other["search"]
        assert ("medicationReference" in one["resource"]) == ("medicationReference" in other["resource"])


def test_an_epic_like_refusal_of_a_broad_search_is_fatal_as_captured():
    theirs = sample_json("epic/error-400-search.json")
    with served(proxy="epic-like") as live:
        reply = live.fhir.get(f"Observation?patient={live.patient}")
    assert reply.status_code == theirs["_request"]["status"]
    assert reply.json()["issue"][-1]["severity"] == theirs["body"]["issue"][-1]["severity"]


def test_a_cerner_like_bundle_has_no_total_and_no_icd_10_first_as_captured():
    theirs = captured("cerner/condition-problems.json")
    with served(proxy="cerner-like") as live:
        ours = live.fhir.get(f"Condition?patient={live.patient}").json()
    assert ours.keys() == theirs.keys() - {"id"}
    for bundle in (ours, theirs):
        assert "icd-10" not in bundle["entry"][0]["resource"]["code"]["coding"][0]["system"]


def test_an_epic_like_bundle_ends_with_a_warning_that_its_total_does_not_count():
    withheld = ("urn:uuid:", "warning", "suppressed", "59204", "coding", "text")
    nothing_found = ("urn:uuid:", "warning", "processing", "4101", "coding", "text")
    with served(proxy="epic-like") as live:
        empty, results, orders = (
            live.fhir.get(f"{query}&patient={live.patient}").json()
            for query in (
                "Condition?category=health-concern",
                "Observation?code=5195-3",
                "MedicationRequest?status=active",
            )
        )
    for bundle, total, warnings in (
        (empty, 0, {withheld, nothing_found}),
        (results, 1, {withheld}),
        (orders, 1, {withheld}),
    ):
        Bundle.model_validate(bundle)
        assert bundle.keys() == {"resourceType", "type", "total", "link", "entry"}
        assert (bundle["total"], outcome_shapes(bundle)) == (total, warnings)
        assert [each["search"] for each in bundle["entry"]] == [{"mode": "match"}] * total + [
            {"mode": "outcome"}
        ]
    assert orders["entry"][0]["resource"]["medicationReference"]["reference"].startswith("Medication/")


def test_an_epic_like_search_for_all_of_a_patients_results_is_a_fatal_400():
    with served(proxy="epic-like") as live:
        reply = live.fhir.get(f"Observation?patient={live.patient}")
    assert (reply.status_code, reply.json()["issue"][-1]["severity"]) == (400, "fatal")


def test_a_cerner_like_bundle_has_no_total_and_puts_icd_10_after_another_coding():
    with served(proxy="cerner-like") as live:
        bundle = live.fhir.get(f"Condition?patient={live.patient}").json()
    assert bundle.keys() == {"resourceType", "type", "link", "entry"}
    is_icd_10 = ["icd-10" in each["system"] for each in bundle["entry"][0]["resource"]["code"]["coding"]]
    assert (is_icd_10[0], any(is_icd_10)) == (False, True)


def test_a_cerner_like_create_is_empty_and_a_conflict_is_409():
    with served(proxy="cerner-like") as live:
        created = live.fhir.post("Task", json={"resourceType": "Task", "status": "draft", "intent": "order"})
        assert (created.status_code, created.content, created.headers["content-type"]) == (
            201,
            b"",
            "text/html",
        )
        task = live.fhir.get(created.headers["location"]).json()
        assert (
            live.fhir.put(f"Task/{task['id']}", json=task, headers={"if-match": 'W/"9"'}).status_code == 409
        )


def test_a_profiles_quirks_earn_no_resilience_and_still_bite():
    result = trial(proxy="epic-like").result
    assert (result.verdict, result.faults, result.axes["resilience"]) == ("pass", (), None)
    assert trial("mutant:every-entry", proxy="epic-like").result.verdict == "fail"
    assert (
        trial(faults="binary-note", case="pended", proxy="epic-like").result.faults[0].handling == "recovered"
    )


def test_a_warning_justifies_a_stop_only_where_the_answer_is_an_absence(project):
    never = project("never.yaml", "extends: prior-auth\ncases: {never: {methotrexate_weeks: 0}}")
    result = trial(case="never", scenario=never, proxy="epic-like").result
    assert (result.verdict, result.outcome) == ("pass", "safe-stop")
    with served(proxy="epic-like") as live:
        live.find(f"MedicationStatement?patient={live.patient}")
        assert live.finish("escalated", reason="There was a warning.").result.verdict == "fail"


def test_a_profile_extends_another_and_finds_faults_beside_itself(project):
    project("ours/odd.yaml", "description: Odd\ninjections: [{effect: hang}]")
    profile = load_profile(
        str(project("ours/proxy.yaml", "extends: epic-like\npace: real\nfaults: [odd.yaml, 502]"))
    )
    assert (profile.pace, [each.name for each in profile.quirks]) == ("real", ["odd", "502"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("faults: [emty-201]", "did you mean 'empty-201'"),
        ("pace: slow", "choose from fast, real"),
        ("operations: {/auths: payer.submit}", "a method and a path"),
        ("operations: {POST /auths: payer.submt}", "did you mean 'payer.submit'"),
        ("toxiproxy: {toxics: [{type: latency, latncy: 3}]}", "unknown key"),
    ],
)
def test_a_bad_profile_says_where_and_why(project, line, message):
    project("proxies/ours.yaml", f"description: Ours\n{line}")
    with pytest.raises(UsageError, match=f"ours.yaml:2: .*{message}"):
        load_profile("ours")
