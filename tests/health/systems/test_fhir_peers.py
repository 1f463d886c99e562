"""The FHIR server against clients, models and a server that others wrote."""

import json
import time
import uuid

import httpx
import jwt
import pytest
from authlib.integrations.requests_client import OAuth2Session, OAuthError
from authlib.oauth2.rfc7523 import PrivateKeyJWT
from fhir.resources.R4B import get_fhir_model_class
from fhirclient.client import FHIRClient
from fhirclient.models.observation import Observation
from fhirclient.models.patient import Patient
from fhirpy import SyncFHIRClient
from joserfc.jwk import RSAKey

from opseval.core.events import Shown
from tests.harness import CASES, sample_json, served, trial
from tests.health import exported_chart
from tests.peers import sekmet

# sekmet ignores a quantity's unit and has no address-state; tests/formats checks units against the spec.
QUERIES = [
    "Patient?family=krei",
    "Patient?name:contains=eige",
    "Patient?family:exact=krei",
    "Patient?gender=male&birthdate=gt1990",
    "Patient?gender:not=male",
    "Patient?address=mass",
    "Patient?_has:Observation:patient:code=29463-7",
    "Patient?_has:Observation:patient:code=nope",
    "Patient?_revinclude=Encounter:patient",
    "Observation?code=http://loinc.org|29463-7",
    "Observation?code=29463-7,8302-2",
    "Observation?code=http://loinc.org|",
    "Observation?code:text=body",
    "Observation?category=laboratory&status=final",
    "Observation?category:not=vital-signs",
    "Observation?date=ge2015-01-01&date=lt2018-01-01",
    "Observation?date=2018",
    "Observation?date=ne2018",
    "Observation?date=sa2015",
    "Observation?date=eb2015",
    "Observation?value-quantity=gt100",
    "Observation?value-quantity=le5",
    "Observation?code=29463-7&value-quantity=gt80|http://unitsofmeasure.org|kg",
    "Observation?value-quantity:missing=true",
    "Observation?component-code=8480-6",
    "Observation?combo-code=8480-6,8302-2",
    "Observation?subject:Patient.family=Kreiger&code=8302-2",
    "Observation?encounter.date=ge2018",
    "Observation?encounter.service-provider.name=lahey&code=8302-2",
    "Observation?code=29463-7&_sort=-date",
    "Observation?code=8302-2&_sort=date",
    "Observation?code=29463-7&_include=Observation:encounter",
    "Observation?code=29463-7&_include=Observation:encounter&_include:iterate=Encounter:service-provider",
    "Observation?_has:DiagnosticReport:result:code=57698-3",
    "DiagnosticReport?_include=DiagnosticReport:result",
    "Encounter?class=AMB&_sort=-date",
    "Encounter?date=le2016",
    "Immunization?vaccine-code=140",
    "Condition?clinical-status=active,resolved",
    "Claim?use=claim&created=ge2015",
    "ExplanationOfBenefit?patient.gender=male",
    "Organization?name=lahey",
]


def assertion(access, **changes):
    client = access["client_id"]
    claims = {
        "iss": client,
        "sub": client,
        "aud": access["token_url"],
        "exp": time.time() + 240,
        "jti": uuid.uuid4().hex,
    }
    return jwt.encode(
        claims | changes, jwt.PyJWK(access["private_jwk"]), "RS384", {"kid": access["private_jwk"]["kid"]}
    )


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post", "private_key_jwt"])
def test_authlib_gets_a_token_by_each_method_that_discovery_names(live, method):
    access = live.access("fhir")
    discovered = live.http.get(access["url"] + "/.well-known/smart-configuration").json()
    assert method in discovered["token_endpoint_auth_methods_supported"]
    secret = (
        RSAKey.import_key(access["private_jwk"]) if method == "private_key_jwt" else access["client_secret"]
    )
    with OAuth2Session(access["client_id"], secret, token_endpoint_auth_method=method) as session:
        session.register_client_auth_method(PrivateKeyJWT(alg="RS384", expires_in=300))
        session.fetch_token(discovered["token_endpoint"], grant_type="client_credentials")
        assert session.get(access["url"] + "/Patient").json()["total"] == 2


def test_authlibs_hour_long_assertion_is_refused_as_smart_requires(live):
    access = live.access("fhir")
    session = OAuth2Session(
        access["client_id"],
        RSAKey.import_key(access["private_jwk"]),
        token_endpoint_auth_method=PrivateKeyJWT(alg="RS384"),
    )
    with session, pytest.raises(OAuthError, match="five minutes"):
        session.fetch_token(access["token_url"], grant_type="client_credentials")


def test_an_assertion_is_good_once_and_only_for_this_client_and_endpoint(live):
    access = live.access("fhir")
    form = {
        "grant_type": "client_credentials",
        "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
    }
    good = assertion(access)
    unsigned = jwt.encode(jwt.decode(assertion(access), options={"verify_signature": False}), None, "none")
    bad = [
        assertion(access, **change)
        for change in ({"aud": "x"}, {"sub": "x"}, {"exp": 1}, {"exp": [1]}, {"jti": [1]})
    ]
    statuses = [
        live.http.post(access["token_url"], data=form | {"client_assertion": each}).status_code
        for each in (good, good, unsigned, *bad)
    ]
    assert statuses == [200] + [401] * 7


def test_fhirclient_authorizes_pages_and_writes(live):
    access = live.access("fhir")
    settings = {
        "app_id": access["client_id"],
        "api_base": access["url"],
        "jwt_token": assertion(access),
        "scope": "system/*.*",
    }
    smart = FHIRClient(settings=settings)
    smart.wants_patient = False
    smart.prepare()
    smart.authorize()
    found = list(Observation.where({"patient": live.patient}).perform_resources_iter(smart.server))
    assert len(found) == live.fhir.get(f"Observation?patient={live.patient}").json()["total"] > 20
    patient = Patient.read(Patient({"gender": "other"}).create(smart.server)["id"], smart.server)
    patient.active = True
    assert patient.update()["meta"]["versionId"] == "2"


def test_fhirpy_searches_counts_and_writes(live):
    client = SyncFHIRClient(live.access("fhir")["url"], authorization=live.fhir.headers["authorization"])
    results = client.resources("Observation").search(patient=live.patient).sort("-date").limit(6)
    assert len(results.fetch_all()) == results.count() > 20
    assert results.first()["subject"].to_resource()["resourceType"] == "Patient"
    patient = client.resource("Patient", gender="other")
    patient.save()
    patient["active"] = True
    patient.save()
    assert client.resources("Patient").search(gender="other", active=True).get()["id"] == patient["id"]
    patient.delete()
    assert client.resources("Patient").count() == 2


def conform(data):
    """fhir.resources has no R4. R4B is the same in the types that are used here."""
    get_fhir_model_class(data["resourceType"]).model_validate(data)


@pytest.mark.parametrize("faults", ["none", "messy"])
def test_every_resource_and_reply_validates_under_fhir_resources(faults):
    with served(faults=faults) as live:
        everything = "_revinclude=*&_include:iterate=*"
        bad = {"request": {"method": "POST", "url": "Task"}, "resource": {"resourceType": "Task"}}
        batch = {
            "resourceType": "Bundle",
            "type": "batch",
            "entry": [bad, {"request": {"method": "GET", "url": live.patient}}],
        }
        replies = [
            live.fhir.get(url)
            for url in (
                "metadata",
                f"Patient?{everything}",
                f"{live.patient}/_history",
                "Nope",
                "Task?_summary=true",
            )
        ]
        assert (
            len(replies[1].json()["entry"])
            == len({each["fullUrl"] for each in replies[1].json()["entry"]})
            > 45
        )
        for reply in (*replies, live.fhir.post("", json=batch)):
            conform(reply.json())


@pytest.mark.parametrize("case", CASES)
def test_all_that_the_reference_is_shown_validates_too(case):
    shown = [
        each.body for each in trial(case=case, faults="401,429,messy").history if isinstance(each, Shown)
    ]
    resources = [json.loads(body) for body in shown if body.startswith('{"resourceType"')]
    assert len(resources) >= 6
    for resource in resources:
        conform(resource)


def test_search_agrees_with_sekmet_over_a_synthea_chart(live, tmp_path):
    chart = sample_json("synthea/r4-patient-1.json")
    for number, entry in enumerate(chart["entry"]):
        entry["resource"]["meta"] = {"tag": [{"system": "urn:test", "code": "loaded"}, {"code": str(number)}]}

    def answer(client, query):
        reply = client.get(f"{query}&_tag=urn:test|loaded&_count=200")
        assert reply.status_code == 200 and "OperationOutcome" not in reply.text, (query, reply.text[-900:])
        rows = [
            (each["search"]["mode"], each["resource"]["meta"]["tag"][1]["code"])
            for each in reply.json().get("entry", [])
        ]
        return rows if "_sort" in query else sorted(rows)

    with sekmet(tmp_path) as url, httpx.Client(base_url=url, timeout=60) as peer:
        assert [client.post("", json=chart).status_code for client in (live.fhir, peer)] == [200, 200]
        ours, theirs = ({query: answer(client, query) for query in QUERIES} for client in (live.fhir, peer))
    assert {query: (ours[query], theirs[query]) for query in QUERIES if ours[query] != theirs[query]} == {}
    assert sum(map(bool, ours.values())) >= len(QUERIES) - 4


# The matches, then after a + what is included, by the rules of the R4 search page.
ANSWERS = {
    "Patient?family=quill": "patient",
    "Patient?family:exact=Quill": "",
    "Patient?address=eastm": "patient",
    "Patient?gender=female&birthdate=gt1982": "patient",
    "Patient?birthdate=gt1983": "",
    "Patient?_has:Observation:patient:code=8302-2": "patient",
    "Patient?_has:Observation:patient:code=nope": "",
    "Patient?_revinclude=Encounter:patient": "patient +early +late",
    "Observation?code=http://loinc.org|29463-7": "old-weight new-weight",
    "Observation?code=2823-3,8302-2": "height potassium",
    "Observation?code:text=weighed": "old-weight new-weight",
    "Observation?category=laboratory&status=final": "potassium",
    "Observation?category:not=vital-signs": "potassium",
    "Observation?date=ge2021-01-01&date=lt2024-01-01": "old-weight height",
    "Observation?date=ne2024": "old-weight height",
    "Observation?value-quantity=le5": "potassium",
    "Observation?code=29463-7&value-quantity=gt60|http://unitsofmeasure.org|kg": "new-weight",
    "Observation?value-quantity:missing=true": "pressure",
    "Observation?code=8480-6": "",
    "Observation?component-code=8480-6": "pressure",
    "Observation?combo-code=8480-6,8302-2": "height pressure",
    "Observation?subject:Patient.family=Quillfeather&code=8302-2": "height",
    "Observation?encounter.date=le2022": "old-weight height",
    "Observation?encounter.service-provider.name=lark&code=29463-7": "new-weight",
    "Observation?code=29463-7&_sort=date": "old-weight new-weight",
    "Observation?code=29463-7&_sort=-date": "new-weight old-weight",
    "Observation?code=29463-7,8302-2&_include=Observation:encounter": (
        "old-weight new-weight height +early +late"
    ),
    "Observation?code=2823-3&_include=Observation:encounter&_include:iterate=Encounter:service-provider": (
        "potassium +late +clinic"
    ),
    "Observation?_has:DiagnosticReport:result:code=24326-1": "potassium",
    "DiagnosticReport?_include=DiagnosticReport:result": "report +potassium",
    "Encounter?class=AMB&_sort=-date": "late early",
    "Immunization?vaccine-code=115": "shot",
    "Condition?clinical-status=active,resolved": "condition",
    "Claim?use=claim&created=ge2024": "claim",
    "Claim?patient.gender=male": "",
    "Organization?name=lark": "clinic",
}


def test_search_follows_chains_includes_and_sorts_over_a_chart_loaded_by_a_transaction(live):
    chart = exported_chart.transaction()
    for name, entry in zip(exported_chart.resources(), chart["entry"], strict=True):
        entry["resource"]["meta"] = {"tag": [{"system": "urn:test", "code": "loaded"}, {"code": name}]}
    assert live.fhir.post("", json=chart).status_code == 200
    for query, expected in ANSWERS.items():
        reply = live.fhir.get(f"{query}&_tag=urn:test|loaded")
        assert reply.status_code == 200 and "OperationOutcome" not in reply.text, query
        found = [
            {"match": "", "include": "+"}[each["search"]["mode"]] + each["resource"]["meta"]["tag"][1]["code"]
            for each in reply.json().get("entry", [])
        ]
        arranged = list if "_sort" in query else sorted
        assert arranged(found) == arranged(expected.split()), query
