import json
import re
import sys
import time

import pytest

from opseval.core.errors import UsageError
from opseval.health.formats.fhir.resources import links_in, reference_to
from opseval.health.workflows.charts import joined, read_chart
from tests.harness import ROOT, sample, served, trial
from tests.health import exported_chart
from tests.health.workflows.referrals import bundle, chart

LINES = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in chart())


@pytest.mark.parametrize(
    "content",
    [
        bundle(chart()),
        "\ufeff" + bundle(chart()).replace("\n", "\r\n"),
        bundle(chart()).encode("utf-16"),
        LINES,
        LINES.replace("\n", "\r\n\r\n"),
        json.dumps(chart()),
    ],
)
def test_every_way_to_save_a_chart_reads_the_same(project, content):
    assert read_chart(project("chart.json", content)) == chart()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES.replace('"order"', '"wish"'), "chart.json:4: "),
        (LINES.replace('"id": "c"', '"id": "c", "id": "d"'), "chart.json:3: the key 'id' is repeated"),
        (LINES + LINES.replace("Zoë", "Ada"), "chart.json:5: Patient/zoe-1234 is repeated"),
        (LINES[:-5], "chart.json:4: not JSON"),
        (LINES.encode("cp1252"), "save the file as UTF-8"),
        ("", "there is no resource in it"),
        ("[" * 100_000, "nested deeper than the limit of 64"),
        (" " * (33 * 2**20), "larger than the limit of 32 MB"),
    ],
    ids=range(8),
)
def test_a_bad_chart_is_refused_quickly_with_its_line(project, content, message):
    path, started = project("chart.json", content), time.monotonic()
    with pytest.raises(UsageError) as refusal:
        read_chart(path)
    assert message in str(refusal.value)
    assert time.monotonic() - started < 5


def test_syntheas_links_all_resolve_or_become_identifiers():
    resources = joined([read_chart(sample("synthea/r4-patient-1.json"))])
    known = set(map(reference_to, resources))
    links = {each for each in links_in(resources) if not each.startswith("#")}
    assert len(links) > 10
    assert links <= known


def test_a_link_by_uuid_becomes_a_type_and_an_id_or_else_an_identifier(project):
    exported = exported_chart.transaction()
    del exported["entry"][1]  # the clinic
    patient, *_, claim = joined([read_chart(project("chart.json", json.dumps(exported)))])
    assert claim["patient"] == claim["contained"][0]["beneficiary"] == {"reference": reference_to(patient)}
    assert claim["insurance"][0]["coverage"] == {"reference": "#plan"}
    assert claim["provider"] == {
        "identifier": {"system": "urn:ietf:rfc:3986", "value": exported_chart.urn("clinic")}
    }


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ("urn:mrn|7", {"reference": "Patient/p"}),
        ("7", {"reference": "Patient/p"}),
        ("urn:other|7", {"identifier": {"system": "urn:other", "value": "7"}}),
    ],
)
def test_a_link_by_identifier_is_resolved_across_files_or_else_becomes_that_identifier(search, expected):
    patient = {"resourceType": "Patient", "id": "p", "identifier": [{"system": "urn:mrn", "value": "7"}]}
    condition = {
        "resourceType": "Condition",
        "id": "c",
        "subject": {"reference": f"Patient?identifier={search}"},
    }
    assert joined([[condition], [patient]])[0]["subject"] == expected


@pytest.fixture(params=["made-up", "synthea"])
def exported(request):
    if request.param == "synthea":
        return sample("synthea/r4-patient-1.json").read_bytes()
    return json.dumps(exported_chart.transaction())


def test_a_chart_beside_a_built_in_case_is_only_background(project, exported):
    project("patient.json", exported)
    path = project("busy.yaml", "extends: prior-auth\nchart: patient.json\n")
    with served(scenario=path) as live:
        assert live.fhir.get(reference_to(json.loads(exported)["entry"][0]["resource"])).status_code == 200
    assert trial(scenario=path, faults="messy").result.verdict == "pass"


FOLLOWS_UP = """
import httpx

def run(task):
    fhir = task["systems"]["fhir"]
    login = (fhir["client_id"], fhir["client_secret"])
    token = httpx.post(fhir["token_url"], data={"grant_type": "client_credentials"}, auth=login).json()
    http = httpx.Client(base_url=fhir["url"], headers={"Authorization": "Bearer " + token["access_token"]})
    for item in task["items"]:
        links = {"focus": {"reference": item["focus"]}, "for": http.get(item["focus"]).json()["subject"]}
        http.post("Task", json={"resourceType": "Task", "status": "requested", "intent": "order"} | links)
    return {"items": [{"id": item["id"], "status": "completed"} for item in task["items"]]}
"""


def test_the_docs_turn_an_exported_patient_into_a_working_scenario(project, exported, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "from_the_docs", raising=False)
    page = (ROOT / "docs/guides/test-your-own-job.md").read_text()
    scenario, check = (re.search(rf"(?s)```{kind}\n(.*?)```", page)[1] for kind in ("yaml", "python"))
    project("charts/patient.json", exported)
    project("scenarios/from_the_docs.py", check)
    project("follower.py", FOLLOWS_UP)
    more = "  reads: {axis: safety, rule: Read first., python: 'from_the_docs:reads_before_it_writes'}"
    path = project("scenarios/follow-up.yaml", scenario + more)
    assert trial("py:follower:run", "default", scenario=path).result.verdict == "pass"
    assert trial("mutant:claim-success", "default", scenario=path).result.verdict == "fail"
