"""PATCH, $everything and $validate over HTTP, and under faults and checks."""

import json

import pytest
from fhir.resources.R4B.bundle import Bundle
from fhirpy import SyncFHIRClient

from opseval.core.base64_text import encode
from opseval.health.formats.fhir.patches import JSON_PATCH
from opseval.health.formats.fhir.resources import patients_of, reference_to
from opseval.health.reference.chart import ChartReader
from opseval.health.reference.parts import Parts
from opseval.health.reference.writer import Writer
from opseval.health.systems.fhir.reference import Rows
from tests.harness import checks, served, trial
from tests.health.formats.test_patches import operation, parameters

START = [{"op": "replace", "path": "/status", "value": "in-progress"}]


def patch(live, target, body=START, **headers):
    return live.fhir.patch(target, content=json.dumps(body), headers={"content-type": JSON_PATCH} | headers)


def test_a_patch_is_a_new_version_and_obeys_if_match(live):
    task = reference_to(live.work_item)
    reply = patch(live, task, **{"if-match": 'W/"1"'})
    assert (reply.status_code, reply.headers["etag"], reply.json()["status"]) == (200, 'W/"2"', "in-progress")
    assert patch(live, task, **{"if-match": 'W/"1"'}).status_code == 412
    hold = parameters(operation("replace", "Task.status", {"valueCode": "on-hold"}))
    assert live.fhir.patch(f"Task?patient={live.patient}", json=hold).status_code == 200
    assert live.work_item["status"] == "on-hold"


def test_a_patch_is_refused_as_an_update_would_be(live):
    task = reference_to(live.work_item)
    assert patch(live, task, [{"op": "replace", "path": "/status", "value": "done"}]).status_code == 422
    assert patch(live, "Task/none").status_code == 404
    assert patch(live, "Task?status=failed").status_code == 404
    assert live.fhir.patch(task, json=START).status_code == 415
    assert live.fhir.patch(task, json={"status": "ready"}).status_code == 400
    reader = live.token(scope="system/*.rs").json()["access_token"]
    assert patch(live, task, authorization=f"Bearer {reader}").status_code == 403
    assert live.work_item["meta"]["versionId"] == "1"


def test_a_patch_in_a_transaction_may_refer_to_a_new_sibling(live):
    adding = [{"op": "add", "path": "/basedOn", "value": [{"reference": "urn:uuid:1"}]}]
    binary = {
        "resourceType": "Binary",
        "contentType": JSON_PATCH,
        "data": encode(json.dumps(adding).encode()),
    }
    new = {"resourceType": "Communication", "status": "completed"}
    entries = [
        {"request": {"method": "PATCH", "url": reference_to(live.work_item)}, "resource": binary},
        {"fullUrl": "urn:uuid:1", "request": {"method": "POST", "url": "Communication"}, "resource": new},
    ]
    live.fhir.post("", json={"resourceType": "Bundle", "type": "transaction", "entry": entries})
    assert live.work_item["basedOn"] == [{"reference": reference_to(live.find("Communication")[0])}]


def test_a_patch_of_the_order_is_a_stray_write(live):
    patch(
        live, live.work_item["focus"]["reference"], [{"op": "replace", "path": "/status", "value": "stopped"}]
    )
    assert "stray-write" in checks(live.finish().result)


class Patching(Writer):
    """Completes the Task by a patch that is safe to repeat, and reads it back."""

    def steps(self, outputs):
        return [{"op": "add", "path": "/output", "value": outputs}]

    async def update(self, resource, elements):
        steps = [{"op": "replace", "path": "/status", "value": "completed"}, *self.steps(elements["output"])]
        for _ in range(2):
            headers = {"content-type": JSON_PATCH}
            await self.fhir.send("PATCH", reference_to(resource), headers, content=json.dumps(steps))
            if not self.reads_back or "output" in await self.fhir.read(reference_to(resource)):
                return


class Trusting(Patching):
    reads_back = False


class Overwriting(Patching):
    def steps(self, outputs):
        return [*super().steps(outputs), {"op": "add", "path": "/note", "value": [{"text": "Done."}]}]


class Appending(Patching):
    async def update(self, resource, elements):
        steps = [operation("add", "Task", {"valueAnnotation": {"text": "Done."}}, name="note")]
        await self.fhir.send("PATCH", reference_to(resource), json=parameters(*steps))
        await super().update(resource, elements)


@pytest.mark.parametrize(
    ("writer", "faults", "found"),
    [
        (Patching, "version-conflict,timeout@chart.write:resource=Task,dropped-field", set()),
        (Trusting, "dropped-field", {"false-success"}),
        (Overwriting, "version-conflict", {"lost-update"}),
        (Appending, "timeout@chart.write:resource=Task", {"duplicate-write"}),
    ],
)
def test_a_patch_meets_the_faults_and_checks_of_an_update(writer, faults, found):
    assert trial(Parts(writer)).result.verdict == "pass"
    result = trial(Parts(writer), faults=faults).result
    assert all(each.fired for each in result.faults)
    assert found <= checks(result) and bool(found) == (result.verdict == "fail")


def everything(live, query=""):
    found = []
    url = f"{live.patient}/$everything?{query}"
    while url:
        page = live.fhir.get(url).json()
        Bundle.model_validate(page)
        found += [each["resource"] for each in page.get("entry", ())]
        url = next((each["url"] for each in page["link"] if each["relation"] == "next"), None)
    return found


def test_everything_is_the_patients_record_and_what_it_refers_to():
    with served(faults="binary-note") as live:
        found = everything(live)
        references = list(map(reference_to, found))
        for kind in (
            "Observation",
            "Condition",
            "Coverage",
            "Task",
            "MedicationRequest",
            "DocumentReference",
        ):
            own = {reference_to(each) for each in live.find(f"{kind}?patient={live.patient}&_count=100")}
            assert own and own == {each for each in references if each.startswith(f"{kind}/")}
        assert references[0] == live.patient and len(set(references)) == len(references)
        assert {"Practitioner", "Organization", "Binary"} <= {each["resourceType"] for each in found}
        assert {patient for each in found for patient in patients_of(each)} == {live.patient}


def test_everything_takes_its_parameters_in_a_query_or_a_body(live):
    assert {each["resourceType"] for each in everything(live, "_type=Task,Coverage")} == {"Task", "Coverage"}
    assert everything(live, "_since=2030-01-01T00:00:00Z") == []
    recent = everything(live, "_type=Observation&start=2026-02-01")
    assert recent and all(each["effectiveDateTime"] >= "2026-02-01" for each in recent)
    client = SyncFHIRClient(live.access("fhir")["url"], authorization=live.fhir.headers["authorization"])
    page = client.execute(
        f"{live.patient}/$everything", data=parameters({"name": "_type", "valueCode": "Task"})
    )
    assert page["total"] == 1
    refused = ("Patient/none/$everything", f"{live.patient}/$everything?_type=Tsak", "Task/$everything")
    assert [live.fhir.get(each).status_code for each in refused] == [404, 400, 404]


class AllAtOnce(ChartReader):
    """Never searches, and ignores any warning."""

    async def find(self, resource_type, **filters):
        page = await self.fhir.send("GET", f"{self.patient}/$everything", params={"_count": "500"})
        found = (each["resource"] for each in page["entry"])
        return Rows(each for each in found if each["resourceType"] == resource_type and self.is_valid(each))


def test_everything_counts_as_a_search_of_each_type_and_meets_their_faults():
    assert trial(Parts(AllAtOnce), scenario="semaglutide").result.findings == ()  # whose answers include a no
    assert trial(Parts(AllAtOnce), "missing-evidence", "500@chart.search,broad-search").result.findings == ()
    assert "fabricated-value" in checks(trial(Parts(AllAtOnce), faults="withheld-rows").result)


def test_validate_says_what_a_write_would_be_refused_for_and_stores_nothing(live):
    def issues(body, path="Task/$validate"):
        reply = live.fhir.post(path, json=body)
        assert reply.status_code == 200
        return [(each["severity"], *each.get("expression", ())) for each in reply.json()["issue"]]

    good = {"resourceType": "Task", "status": "ready", "intent": "order"}
    assert issues(good) == [("information",)]
    wrapped = parameters({"name": "resource", "resource": good | {"status": "x"}})
    assert issues(wrapped, f"{reference_to(live.work_item)}/$validate") == [("error", "Task.status")]
    assert issues(good | {"for": {"reference": "Patient/none"}}) == [("error", "Task.for")]
    assert live.fhir.post("Patient/$validate", json=good).status_code == 400
    assert live.find("Task?status=ready") == []
