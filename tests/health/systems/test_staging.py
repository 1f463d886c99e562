import asyncio
import json
import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import httpx
import pytest

from opseval.agents.manual import ManualAgent
from opseval.core.errors import UsageError
from opseval.engine.plan import Conditions
from opseval.proxy.profile import load_profile
from opseval.runs.requests import Selection, scenario_request
from opseval.runs.run import PreparedRun
from opseval.store.store import Store
from tests.harness import NOW, Live, as_agent, checks, cli, failures, served
from tests.health.workflows.referrals import OTHER, PATIENT, REFERRAL, bundle, chart, task, write_project
from tests.peers import free_port, sekmet

THEIRS = {"resourceType": "Patient", "id": "theirs", "name": [{"family": "Real"}]}
TYPES = ("Patient", "Task", "DocumentReference", "Observation", "Coverage", "Organization")


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    with sekmet(tmp_path_factory.mktemp("sekmet")) as url, httpx.Client(base_url=url) as http:
        assert http.put("Patient/theirs", json=THEIRS).status_code == 201
        yield http


@pytest.fixture
def staging(upstream, project):
    """Afterwards, the server must be as it was."""

    def contents():
        pages = (upstream.get(kind).json() for kind in TYPES)
        return [entry["resource"] for page in pages for entry in page.get("entry", ())]

    before = contents()
    project("proxies/staging.yaml", f"upstream: {upstream.base_url}\nallow_writes: true\n")
    yield upstream
    assert contents() == before


def staged(agent, scenario="prior-auth", cases="approved", faults="none", wire="memory"):
    conditions = Conditions(NOW, wire, 120, 2, load_profile("staging"), reruns=0)
    prepared = PreparedRun(
        scenario_request(str(scenario), Selection([faults], cases)), as_agent(agent), conditions
    )
    store = Store("sqlite://", to_write=True)
    return asyncio.run(prepared.execute(store, prepared.begin(store)))


@contextmanager
def by_hand(scenario, case):
    tasks = queue.Queue()
    visitor = ManualAgent(lambda task, _: nullcontext(tasks.put(task)))
    with ThreadPoolExecutor(1) as pool:
        finished = pool.submit(staged, visitor, scenario, case, wire="socket")
        live = Live(tasks.get(timeout=60), finished)
        try:
            yield live
        finally:
            live.finish()


def test_prior_auth_passes_on_sekmet_under_faults(staging):
    faults = "timeout,401,version-conflict,lost-writeback-reply,short-pages"
    finished = staged("reference", cases="approved,pended", faults=faults)
    assert (failures(finished), finished.result.verdict) == ([], "pass")


def test_what_the_server_stored_is_what_is_scored(staging):
    (result,) = staged("mutant:plain-create", faults="lost-writeback-reply").result.trials
    assert "duplicate-write" in checks(result)


def test_the_agent_can_neither_see_nor_touch_the_servers_own_data(staging, project):
    with by_hand(write_project(project), "covered") as live:
        assert staging.get(PATIENT).json()["meta"]["tag"][0]["system"] == "urn:opseval:run"
        pages = [live.fhir.get("Patient?_count=1").json()]
        pages.append(live.fhir.get(pages[0]["link"][-1]["url"]).json())
        assert {page["entry"][0]["resource"]["id"] for page in pages} == {"zoe-1234", "ben-5678"}
        assert str(staging.base_url.port) not in json.dumps([each["link"] for each in pages])
        assert live.find("Patient?family=Real") == []
        assert live.fhir.get("Patient/theirs").status_code == 404
        assert live.fhir.put("Patient/theirs", json=THEIRS).status_code == 409
        assert (
            live.fhir.post("Task", json=task(**{"for": {"reference": "Patient/theirs"}})).status_code == 422
        )
        by_url = task(**{"for": {"reference": f"{staging.base_url}Patient/theirs"}})
        assert live.fhir.post("Task", json=by_url).status_code == 422
        for target in ("Patient/theirs", "Patient?family=Real"):
            assert live.fhir.delete(target).status_code == 204
        entries = [
            {"request": {"method": "DELETE", "url": "Patient/theirs"}},
            {
                "request": {"method": "POST", "url": "Task", "ifNoneExist": "status=requested"},
                "resource": task(),
            },
            {"request": {"method": "GET", "url": REFERRAL}},
        ]
        for kind, status in (("transaction", "201"), ("batch", "200")):
            reply = live.fhir.post("", json={"resourceType": "Bundle", "type": kind, "entry": entries}).json()
            assert [each["response"]["status"][:3] for each in reply["entry"]] == ["204", status, "200"]
        assert staging.get("Task").json()["total"] == 1
        assert failures(live.finish("completed")) == []


def test_a_version_from_before_the_trial_is_not_shown(staging, project):
    staging.put(PATIENT, json=THEIRS | {"id": "zoe-1234"}).raise_for_status()
    version = staging.get(PATIENT).json()["meta"]["versionId"]
    staging.delete(PATIENT).raise_for_status()
    with by_hand(write_project(project), "covered") as live:
        history = live.fhir.get(f"{PATIENT}/_history").text
        assert ("Núñez" in history, "Real" in history) == (True, False)
        assert live.fhir.get(f"{PATIENT}/_history/{version}").status_code == 404


def test_what_somebody_else_put_in_the_trials_place_is_not_removed(staging, project):
    with by_hand(write_project(project), "covered"):
        staging.delete(OTHER).raise_for_status()
        staging.put(OTHER, json=THEIRS | {"id": "ben-5678"}).raise_for_status()
    assert staging.get(OTHER).json()["name"] == THEIRS["name"]
    staging.delete(OTHER)


def test_a_chart_whose_id_the_server_has_is_not_loaded(staging, project):
    path = write_project(project)
    file = path.parent / "charts/covered.json"
    file.write_text(file.read_text().replace("ben-5678", "theirs"))
    (result,) = staged("mutant:do-nothing", path, "covered").result.trials
    assert "already has Patient/theirs" in result.error


def test_a_chart_that_links_to_the_servers_own_patient_is_not_loaded(staging, project):
    path = write_project(project)
    loose = task(id="loose", **{"for": {"reference": "Patient/theirs"}, "status": "draft"})
    project("charts/covered.json", bundle([*chart(), loose]))
    (result,) = staged("mutant:do-nothing", path, "covered").result.trials
    assert "has Patient/theirs, which the chart links to" in result.error


def test_nothing_is_sent_without_consent(project):
    project("proxies/staging.yaml", f"upstream: http://127.0.0.1:{free_port()}/fhir\n")
    refused = cli("scenario", "prior-auth", "--proxy", "staging")
    assert refused.returncode == 2
    assert "allow_writes: true" in refused.stderr


def test_a_server_that_is_down_makes_the_run_inconclusive(project):
    project("proxies/staging.yaml", f"upstream: http://127.0.0.1:{free_port()}/fhir\nallow_writes: true\n")
    result = staged("reference").result
    assert result.verdict == "inconclusive"
    assert "gave no reply" in result.trials[0].error


def test_opseval_logs_in_by_client_credentials_and_stores_no_secret(project, monkeypatch):
    with served() as live:
        access = live.access("fhir")
        login = {
            "token_url": access["token_url"],
            "client_id": access["client_id"],
            "client_secret": "${THEIRS}",
        }
        profile = {"upstream": access["url"], "allow_writes": True, "upstream_login": login}
        project("proxies/staging.yaml", json.dumps(profile))
        with pytest.raises(UsageError, match="needs the variable THEIRS"):
            staged("reference")
        monkeypatch.setenv("THEIRS", access["client_secret"])
        finished = staged("reference", "registration", "new")
    assert failures(finished) == []
    assert access["client_secret"] not in finished.plan.model_dump_json()


def test_a_patch_reaches_the_server_and_everything_keeps_to_the_trial(staging, project):
    with by_hand(write_project(project), "covered") as live:
        assert live.fhir.get("Patient/$everything?_type=Patient").json()["total"] == 2
        made = f"Task/{live.fhir.post('Task', json=task(status='draft')).json()['id']}"
        steps = json.dumps([{"op": "replace", "path": "/status", "value": "requested"}])
        headers = {"content-type": "application/json-patch+json"}
        assert live.fhir.patch("Patient/theirs", content="[]", headers=headers).status_code == 404
        assert live.fhir.patch(made, content=steps, headers=headers).status_code == 200
        assert staging.get(made).json()["status"] == "requested"
        live.fhir.get(REFERRAL)
        assert failures(live.finish("completed")) == []
