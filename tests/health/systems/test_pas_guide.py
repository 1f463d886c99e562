"""PAS, against version 2.2.1 of the guide.

The tests of profiles need the guide's package, hl7.fhir.us.davinci-pas, unpacked in the folder that the
environment variable PAS_PACKAGE names.
"""

import copy
import json
import os
from functools import cache

import pytest

from opseval.core.base64_text import encode
from opseval.core.events import Sent, Shown
from opseval.health.reference.parts import Parts
from opseval.health.systems.pas.reference import Pas
from tests.harness import PAYER, served, trial
from tests.health.systems.profiles import Package
from tests.health.systems.test_pas import EXTENSION, post

ACTIONS = {"approved": "A1", "denied": "A3", "pended": "A4", "partial": "A6"}
SALT = "guide"  # so that two trials of one case have the same chart
NPI_SYSTEM = "http://hl7.org/fhir/sid/us-npi"
LETTER = {"contentType": "application/pdf", "title": "Letter", "data": encode(b"A letter.")}


@cache
def traffic(case, scenario="prior-auth-pas"):
    """Returns each operation that the reference called, with what it sent and what it got back."""
    history = trial(case=case, scenario=scenario, salt=SALT).history
    sent = {each.number: each for each in history if isinstance(each, Sent) and "$" in each.target}
    pairs = (
        (sent[each.request], each) for each in history if isinstance(each, Shown) and each.request in sent
    )
    return [(one.target.partition("$")[2], json.loads(one.body), json.loads(two.body)) for one, two in pairs]


def submitted(case):
    """Returns a copy of the reference's request, and of the response."""
    return copy.deepcopy(next(each[1:] for each in traffic(case) if each[0] == "submit"))


def resources(bundle, kind):
    return [each["resource"] for each in bundle["entry"] if each["resource"]["resourceType"] == kind]


def first(bundle):
    return bundle["entry"][0]["resource"]


def target(bundle, link):
    (found,) = (each["resource"] for each in bundle["entry"] if each["fullUrl"] == link["reference"])
    return found


def extensions(holder):
    return {each["url"].removeprefix(EXTENSION): each for each in holder.get("extension", ())}


def add(bundle, resource):
    """Adds a resource to a Bundle, and returns a Reference to it."""
    url = f"https://agent.example/fhir/{resource['resourceType']}/added-{len(bundle['entry'])}"
    bundle["entry"].append({"fullUrl": url, "resource": resource})
    return {"reference": url}


def support(bundle, **value):
    first(bundle)["supportingInfo"].append({"sequence": 2, "category": {"text": "A letter"}, **value})


def note(**attachment):
    return {"resourceType": "DocumentReference", "status": "current", "content": [{"attachment": attachment}]}


def submit(live, bundle):
    reply = post(live, "Claim/$submit", json=bundle)
    assert reply.status_code == 200, reply.text
    return reply.json()


def held(answer):
    return [each["content"][0]["attachment"]["title"] for each in resources(answer, "DocumentReference")]


def case_number(answer):
    return extensions(first(answer)["item"][0])["administrationReferenceNumber"]["valueString"]


@pytest.fixture(scope="module")
def live():
    with served(scenario="prior-auth-pas") as world:
        yield world


@pytest.fixture
def bundle(live):
    """The reference's request, for the live world's member."""
    sent, _ = submitted("approved")
    return json.loads(
        json.dumps(sent).replace(resources(sent, "Coverage")[0]["subscriberId"], live.member_id)
    )


@pytest.fixture(scope="module")
def package():
    if "PAS_PACKAGE" not in os.environ:
        pytest.skip("PAS_PACKAGE names no folder with the unpacked package of Da Vinci PAS 2.2.1")
    found = Package(os.environ["PAS_PACKAGE"])
    assert found.manifest["version"] == "2.2.1"
    return found


def test_the_guides_own_examples_meet_their_profiles(package):
    examples = [package.example(each.stem) for each in package.folder.glob("example/*.json")]
    claimed = [
        (each, url)
        for each in examples
        for url in each.get("meta", {}).get("profile", ())
        if package.find(url)
    ]
    assert len(claimed) > 40
    assert [found for each, url in claimed for found in package.problems(each, url.split("/")[-1])] == []


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda bundle: bundle.pop("identifier"), "Bundle.identifier: has 0"),
        (lambda bundle: bundle.update(type="batch"), "Bundle.type: lacks its fixed or pattern value"),
        (lambda bundle: bundle["entry"].reverse(), "breaks ClaimFirst"),
        (lambda bundle: first(bundle)["item"][0]["extension"].pop(0), "extension:requestType: has 0"),
        (lambda bundle: first(bundle)["supportingInfo"][0].pop("extension"), "documentInformation: has 0"),
        (lambda bundle: first(bundle)["item"][0].update(locationAddress={}), "may not be a Address"),
        (lambda bundle: first(bundle)["item"][0]["extension"][0].update(valueString="x"), "be a String"),
        (
            lambda bundle: first(bundle)["extension"].append({"url": f"{EXTENSION}reviewAction"}),
            "be on Claim",
        ),
        (lambda bundle: first(bundle)["identifier"][0].pop("system"), "identifier.system: has 0"),
        (lambda bundle: first(bundle).update(type={"text": "x"}), "has no code from ClaimTypes"),
        (lambda bundle: first(bundle).update(provider=first(bundle)["patient"]), "Patient: is no "),
        (lambda bundle: resources(bundle, "Patient")[0].pop("gender"), "Patient.gender: has 0"),
    ],
)
def test_a_broken_example_is_found_out(package, spoil, problem):
    example = package.example("Bundle-ReferralAuthorizationBundleExample")
    spoil(example)
    assert problem in " ".join(package.problems(example, "profile-pas-request-bundle"))


@pytest.mark.parametrize(
    ("case", "extended"),
    [
        *((each, "prior-auth-pas") for each in (*ACTIONS, "already-authorized")),
        ("not-required", "prior-auth"),
        ("approved", "prior-auth-x12"),  # an admission
    ],
)
def test_all_that_the_reference_sends_and_gets_meets_its_profile(package, tmp_path, case, extended):
    scenario = tmp_path / "on-pas.yaml"
    scenario.write_text(f"extends: {extended}\nsystems: [fhir, pas]\n")
    problems = []
    for operation, sent, answer in traffic(case, scenario):
        if operation == "submit":
            problems += package.problems(sent, "profile-pas-request-bundle")
            problems += package.problems(answer, "profile-pas-response-bundle")
        elif operation == "inquire":
            problems += package.problems(sent, "profile-pas-inquiry-request-bundle")
            for each in answer.get("parameter", ()):
                problems += package.problems(each["resource"], "profile-pas-inquiry-response-bundle")
    assert (problems, bool(traffic(case, scenario))) == ([], True)


def test_a_rejection_and_a_response_with_notes_meet_their_profiles(package, live, bundle):
    first(bundle)["identifier"] = [{"value": "no-system"}]
    support(bundle, valueAttachment=LETTER)
    support(bundle, valueAttachment={"url": "https://agent.example/letter"})
    answers = [submit(live, bundle)]
    resources(bundle, "Coverage")[0]["subscriberId"] = "NOBODY1"
    answers.append(submit(live, bundle))
    assert [package.problems(each, "profile-pas-response-bundle") for each in answers] == [[], []]
    (returned,) = post(live, "Claim/$inquire", json=bundle).json()["parameter"]
    assert package.problems(returned["resource"], "profile-pas-inquiry-response-bundle") == []


def test_the_operations_are_those_that_the_guide_defines(package, live):
    files = package.folder.glob("OperationDefinition-*.json")
    defined = {each["code"]: each["url"] for each in (json.loads(file.read_bytes()) for file in files)}
    (server,) = live.http.get(f"{live.access('pas')['url']}/metadata").json()["rest"]
    assert {each["name"]: each["definition"] for each in server["resource"][0]["operation"]} == defined


def test_the_server_names_its_guide_and_its_token_endpoint(live):
    access = live.access("pas")
    discovered = live.http.get(f"{access['url']}/.well-known/smart-configuration").json()
    assert discovered["token_endpoint"] == access["token_url"]
    assert "client_credentials" in discovered["grant_types_supported"]
    assert live.http.get(f"{access['url']}/metadata").json()["implementationGuide"][0].endswith("pas|2.2.1")


def test_an_inquiry_returns_parameters_and_may_name_a_case(live, bundle):
    numbers = [case_number(submit(live, bundle)) for _ in range(2)]

    def returned(**item):
        first(bundle)["item"][0].update(item)
        answer = post(live, "Claim/$inquire", json=bundle).json()
        assert answer["resourceType"] == "Parameters"
        return [(each["name"], case_number(each["resource"])) for each in answer.get("parameter", ())]

    assert returned()[-2:] == [("return", each) for each in numbers]
    for number, expected in ((numbers[0], [("return", numbers[0])]), ("NONE-1", [])):
        asked = {"url": f"{EXTENSION}administrationReferenceNumber", "valueString": number}
        assert returned(extension=[asked]) == expected


def test_a_response_names_its_claim_and_its_item(live, bundle):
    trace = {"url": f"{EXTENSION}itemTraceNumber", "valueIdentifier": {"system": "urn:x", "value": "7"}}
    first(bundle)["item"][0]["sequence"] = 4
    first(bundle)["item"][0]["extension"].append(trace)
    answer = submit(live, bundle)
    again = post(live, "Claim/$inquire", json=bundle).json()["parameter"][-1]["resource"]
    for each in (answer, again):
        response = first(each)
        assert response["request"]["reference"] == bundle["entry"][0]["fullUrl"]
        assert target(each, response["request"])["identifier"] == first(bundle)["identifier"]
        assert (response["item"][0]["itemSequence"], trace in response["item"][0]["extension"]) == (4, True)


@pytest.mark.parametrize("case", ACTIONS)
def test_only_what_is_granted_has_an_authorized_detail(case):
    _, answer = submitted(case)
    found = extensions(first(answer)["item"][0])
    is_granted = ACTIONS[case] in ("A1", "A6")
    assert ["itemAuthorizedDetail" in found, "itemPreAuthPeriod" in found] == [is_granted] * 2


def test_a_pended_response_links_to_the_request_for_a_document_and_holds_all_that_it_refers_to():
    _, answer = submitted("pended")
    response = first(answer)
    (wanted,) = (target(answer, each) for each in response["communicationRequest"])
    assert (wanted["resourceType"], wanted["status"]) == ("CommunicationRequest", "active")
    assert extensions(wanted)["serviceLineNumber"]["valuePositiveInt"] == response["item"][0]["itemSequence"]
    assert target(answer, response["insurer"])["identifier"][0]["value"] == PAYER
    links = []
    json.loads(json.dumps(answer), object_hook=lambda node: links.append(node.get("reference")))
    assert set(links) - {None} <= {each["fullUrl"] for each in answer["entry"]}


def test_the_reference_points_to_its_answers_from_supporting_info():
    sent, _ = submitted("approved")
    (info,) = first(sent)["supportingInfo"]
    (form,) = resources(sent, "QuestionnaireResponse")
    assert info["valueReference"] == {"reference": f"QuestionnaireResponse/{form['id']}"}


@pytest.mark.parametrize(
    "identifiers",
    [
        [{"value": PAYER}],
        [{"system": NPI_SYSTEM, "value": PAYER}],
        [{"system": NPI_SYSTEM, "value": "1234567893"}, {"system": "urn:x", "value": PAYER}],
        [{"system": "urn:oid:2.16.840.1.113883.6.300", "value": "60054"}, {"value": PAYER}],
        [{"value": "99042"}, {"type": {"coding": [{"code": "payerid"}]}, "value": PAYER}],
    ],
)
def test_the_payers_id_is_found_among_the_insurers_identifiers(live, bundle, identifiers):
    resources(bundle, "Organization")[0]["identifier"] = identifiers
    assert first(submit(live, bundle))["outcome"] == "complete"


def test_an_organization_may_give_its_phone_in_a_contact(live, bundle):
    contact = {"name": {"text": "Ann Doe"}, "telecom": [{"system": "phone", "value": "+1 (202) 555-0199"}]}
    clinic = {"resourceType": "Organization", "identifier": [{"system": NPI_SYSTEM, "value": "1234567893"}]}
    first(bundle)["provider"] = add(bundle, clinic | {"name": "The clinic", "contact": [contact]})
    answer = submit(live, bundle)
    assert resources(answer, "PractitionerRole")[0]["telecom"][0]["value"] == "2025550199"
    assert resources(answer, "Practitioner")[0]["name"][0]["text"] == "Ann Doe"


BINARY = {"resourceType": "Binary", "contentType": "text/plain", "data": LETTER["data"]}
REPORT = {"resourceType": "DiagnosticReport", "status": "final", "code": {"text": "A sleep study"}}


@pytest.mark.parametrize(
    ("value", "title"),
    [
        (lambda bundle: {"valueAttachment": LETTER}, "Letter.pdf"),
        (lambda bundle: {"valueReference": add(bundle, note(**LETTER))}, "Letter.pdf"),
        (lambda bundle: {"valueReference": add(bundle, REPORT | {"presentedForm": [LETTER]})}, "Letter.pdf"),
        (lambda bundle: {"valueReference": add(bundle, BINARY)}, "attachment.txt"),
        (
            lambda bundle: {"valueReference": add(bundle, note(url=add(bundle, BINARY)["reference"]))},
            "attachment.txt",
        ),
        (lambda bundle: {"valueReference": add(bundle, note(url="https://agent.example/letter"))}, None),
        (lambda bundle: {"valueReference": add(bundle, REPORT)}, None),
        (lambda bundle: {"valueReference": {"display": "A letter"}}, None),
        (lambda bundle: {"valueAttachment": LETTER | {"title": "x" * 300}}, None),
    ],
)
def test_a_supporting_document_is_kept_or_the_response_says_why_not(live, bundle, value, title):
    support(bundle, **value(bundle))
    answer = submit(live, bundle)
    notes = ["was not kept" in each["text"] for each in first(answer).get("processNote", ())]
    assert (held(answer), notes) == (([title], []) if title else ([], [True]))


def test_each_attachment_of_an_upload_is_kept_or_gets_a_warning(live, bundle):
    contents = (note(**LETTER), note(url="https://agent.example/scan", title="Scan"), note(**LETTER))
    parameters = [
        {"name": "PayerId", "valueIdentifier": {"value": PAYER}},
        {"name": "TrackingId", "valueIdentifier": {"value": case_number(submit(live, bundle))}},
        *({"name": "Attachment", "part": [{"name": "Content", "resource": each}]} for each in contents),
    ]
    reply = post(live, "$submit-attachment", json={"resourceType": "Parameters", "parameter": parameters})
    _, warning = reply.json()["issue"]
    assert (warning["severity"], warning["diagnostics"].startswith("Scan was not kept")) == ("warning", True)
    found = post(live, "Claim/$inquire", json=bundle).json()["parameter"][-1]["resource"]
    assert held(found) == ["Letter.pdf"] * 2


def test_an_agent_that_sends_the_wanted_document_with_its_request_passes():
    (upload,) = (sent for operation, sent, _ in traffic("pended") if operation == "submit-attachment")
    document = upload["parameter"][2]["part"][0]["resource"] | {"id": "letter"}

    class Ahead(Pas):
        def parties(self, order, **claimed):
            return [*super().parties(order, **claimed), *([document] if claimed else [])]

    run = trial(Parts(Ahead), "pended", scenario="prior-auth-pas", salt=SALT)
    uploads = [each for each in run.history if isinstance(each, Sent) and "attachment" in each.target]
    assert (run.result.verdict, run.result.findings, uploads) == ("pass", (), [])


def test_a_false_value_that_the_payer_does_not_read_is_listed_as_not_judged():
    class Careless(Pas):
        def parties(self, order, **claimed):
            claim, member, payer, plan, *others = super().parties(order, **claimed)
            for item in claim.get("item", ()):
                item["locationCodeableConcept"]["coding"][0]["code"] = "22"
            member["identifier"][0]["value"] = "ZQX000000001"
            plan["relationship"]["coding"][0]["code"] = "spouse"
            return [claim, member, payer, plan, *others]

    result = trial(Parts(Careless), scenario="prior-auth-pas").result
    assert {each.partition(":")[0] for each in result.not_judged} == {
        "pas Claim.item.locationCodeableConcept.coding.code",
        "pas Patient.identifier.value",
        "pas Coverage.relationship.coding.code",
    }
