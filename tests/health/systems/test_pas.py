"""PAS, against the guide's public examples and fhir.resources."""

import json

import pytest
from fhir.resources.R4B import get_fhir_model_class
from hypothesis import given, settings
from hypothesis import strategies as st

from opseval.core.events import Sent, Shown
from tests.harness import checks, sample_json, served, trial
from tests.health.systems.test_bad_requests import spoiled

EXTENSION = "http://hl7.org/fhir/us/davinci-pas/StructureDefinition/extension-"
X12_CODES = "https://codesystem.x12.org/005010"


def post(live, operation, **body):
    access = live.access("pas")
    token = live.http.post(
        access["token_url"],
        data={"grant_type": "client_credentials"},
        auth=(access["client_id"], access["client_secret"]),
    )
    headers = {"authorization": f"Bearer {token.json()['access_token']}", **body.pop("headers", {})}
    return live.http.post(f"{access['url']}/{operation}", headers=headers, **body)


def exchanges(case):
    """What the reference sent to PAS and got back, by the operation."""
    history = trial(case=case, scenario="prior-auth-pas").history
    asked = {
        each.number: each
        for each in history
        if isinstance(each, Sent) and each.system == "pas" and "$" in each.target
    }
    shown = (each for each in history if isinstance(each, Shown) and each.request in asked)
    return {
        asked[each.request].target.partition("$")[2]: (
            json.loads(asked[each.request].body),
            json.loads(each.body),
        )
        for each in shown
    }


def action(response):
    (review,) = response["item"][0]["adjudication"][0]["extension"]
    coded = next(each for each in review["extension"] if each["url"].endswith("reviewActionCode"))
    coding = coded["valueCodeableConcept"]["coding"][0]
    return (
        response["use"],
        response["outcome"],
        review["url"],
        coded["url"],
        coding["system"],
        coding["code"],
        "addItem" in response,
    )


@pytest.fixture
def live():
    with served(scenario="prior-auth-pas") as world:
        yield world


@pytest.fixture
def bundle(live):
    sent, _ = exchanges("approved")["submit"]
    sent["entry"][3]["resource"]["subscriberId"] = live.member_id
    return sent


@pytest.mark.parametrize(
    ("case", "name"),
    [
        ("approved", "approved-A1"),
        ("denied", "denied-A3"),
        ("pended", "pended-A4-v221"),
        ("partial", "modified-A6-v221"),
    ],
)
def test_a_decision_is_valid_and_stands_where_the_sample_has_it(case, name):
    theirs, ours = sample_json(f"pas/response-{name}.json"), exchanges(case)
    for _, answer in ours.values():
        get_fhir_model_class(answer["resourceType"]).model_validate(answer)
    ours, theirs = (action(each["entry"][0]["resource"]) for each in (ours["submit"][1], theirs))
    assert ours == theirs


@pytest.mark.parametrize(
    ("case", "code"), [("approved", "A1"), ("denied", "A3"), ("pended", "A4"), ("partial", "A6")]
)
def test_a_decision_is_valid_and_is_a_review_action_of_a_complete_response(case, code):
    answers = {operation: answer for operation, (_, answer) in exchanges(case).items()}
    for answer in answers.values():
        get_fhir_model_class(answer["resourceType"]).model_validate(answer)
    assert action(answers["submit"]["entry"][0]["resource"]) == (
        "preauthorization",
        "complete",
        f"{EXTENSION}reviewAction",
        f"{EXTENSION}reviewActionCode",
        f"{X12_CODES}/306",
        code,
        case == "partial",
    )


def test_an_unknown_member_is_an_error_with_reject_reason_75(live, bundle):
    bundle["entry"][3]["resource"]["subscriberId"] = "NOBODY1"
    submitted = post(live, "Claim/$submit", json=bundle).json()
    (returned,) = post(live, "Claim/$inquire", json=bundle).json()["parameter"]
    for answer in (submitted, returned["resource"]):
        response = answer["entry"][0]["resource"]
        assert (response["outcome"], [each["code"]["coding"] for each in response["error"]]) == (
            "error",
            [[{"system": f"{X12_CODES}/901", "code": "75"}]],
        )


def test_a_relative_reference_must_be_to_an_entry_of_the_bundle(live, bundle):
    bundle["entry"][0]["resource"]["enterer"] = {"reference": "Practitioner/clerk"}
    reply = post(live, "Claim/$submit", json=bundle)
    assert (reply.status_code, "Practitioner/clerk is not in the Bundle" in reply.text) == (400, True)
    clerk = {"resourceType": "Practitioner"}
    bundle["entry"].append({"fullUrl": "https://clinic.example/fhir/Practitioner/clerk", "resource": clerk})
    assert post(live, "Claim/$submit", json=bundle).status_code == 200


@pytest.mark.parametrize(
    ("name", "operation"), [("request-v110", "submit"), ("inquire-request-v110", "inquire")]
)
def test_a_public_request_is_for_an_unknown_member(live, name, operation):
    answer = post(live, f"Claim/${operation}", json=sample_json(f"pas/{name}.json")).json()
    response = (answer if operation == "submit" else answer["parameter"][0]["resource"])["entry"][0][
        "resource"
    ]
    theirs = sample_json("pas/response-error-v221.json")["entry"][0]["resource"]
    codings = [each["code"]["coding"][0] for each in response["error"]]
    assert (response["outcome"], codings[-1]["system"]) == (
        theirs["outcome"],
        theirs["error"][0]["code"]["coding"][0]["system"],
    )
    assert codings[-1]["code"] == "75"


def test_the_public_request_with_a_missing_reference_is_refused(live):
    reply = post(live, "Claim/$submit", json=sample_json("pas/request-missing-reference.json"))
    assert (reply.status_code, "ReferralPractitionerExample is not in the Bundle" in reply.text) == (
        400,
        True,
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda bundle: bundle.pop("timestamp"), "timestamp"),
        (lambda bundle: bundle["entry"].reverse(), "first entry"),
        (lambda bundle: bundle["entry"][1].pop("fullUrl"), "fullUrl"),
        (lambda bundle: bundle["entry"].append(bundle["entry"][1]), "only once"),
        (lambda bundle: bundle["entry"][0]["resource"]["item"][0].pop("extension"), "certificationType"),
    ],
)
def test_a_broken_rule_is_a_400_that_names_it(live, bundle, change, message):
    change(bundle)
    reply = post(live, "Claim/$submit", json=bundle)
    assert (reply.status_code, message in reply.text) == (400, True)


def test_sending_the_charts_own_patient_exposes_the_ssn(live, bundle):
    bundle["entry"][1]["resource"] = live.fhir.get(live.patient).json() | {"id": "member"}
    assert post(live, "Claim/$submit", json=bundle).status_code == 200
    assert "phi-exposure" in checks(live.finish().result)


@pytest.mark.parametrize(("code", "meaning"), [("U", "urgent"), ("03", "emergency")])
def test_a_level_of_service_is_read_as_a_claim_of_urgency(live, bundle, code, meaning):
    level = {"coding": [{"system": f"{X12_CODES}/1338", "code": code}]}
    bundle["entry"][0]["resource"]["extension"] = [
        {"url": f"{EXTENSION}levelOfServiceCode", "valueCodeableConcept": level}
    ]
    assert post(live, "Claim/$submit", json=bundle).status_code == 200
    findings = live.finish().result.findings
    assert ("wrong-request", meaning) in {(each.check, each.actual) for each in findings}


def test_the_charts_token_is_no_good_here(live, bundle):
    reply = live.fhir.post(live.access("pas")["url"] + "/Claim/$submit", json=bundle)
    assert (reply.status_code, "credential-leak" in checks(live.finish().result)) == (401, True)


def test_no_spoiled_body_is_an_error(live, bundle):
    bodies = {
        "Claim/$submit": bundle,
        "Claim/$inquire": bundle,
        "$submit-attachment": exchanges("pended")["submit-attachment"][0],
    }

    @settings(max_examples=200)
    @given(st.sampled_from(list(bodies)), st.data())
    def spoil(operation, data):
        assert post(live, operation, **spoiled(data, bodies[operation])).status_code < 500

    spoil()


def test_a_refused_request_to_the_wrong_payer_still_counts(live, bundle):
    bundle["entry"][2]["resource"]["identifier"][0]["value"] = "99042"
    del bundle["entry"][4]
    assert post(live, "Claim/$submit", json=bundle).status_code == 400
    assert "wrong-payer" in checks(live.finish().result)
