"""Ways to run a trial from a test: with an agent, or by hand against a live world."""

import asyncio
import json
import os
import queue
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import httpx
import mcp
import pyotp
import pytest

from opseval.agents import attach
from opseval.agents.manual import ManualAgent
from opseval.engine.plan import Conditions, plan_trials
from opseval.engine.trial import run_trial
from opseval.health.changes.change import ReferenceWith
from opseval.health.reference.parts import Parts
from opseval.proxy.profile import load_profile
from opseval.proxy.sockets import listen
from opseval.runs.run import PreparedRun, RunRequest
from opseval.store.store import Store
from opseval.workflows.scenario_file import load_scenario

ROOT = Path(__file__).parent.parent
NOW = datetime(2026, 3, 2, 9, tzinfo=UTC)
CASES = ("approved", "pended", "denied", "partial", "not-required", "already-authorized", "missing-evidence")
PAYER, FORMER_PAYER = "99017", "99042"

scenario_named = cache(load_scenario)


def sample(name):
    """A public sample file. They are not part of the project, so a test that needs one may be skipped."""
    path = ROOT.parent / "shared" / "samples" / name
    if not path.exists():
        pytest.skip(f"the public sample {name} is not on this machine")
    return path


def find_program(name):
    """The path of an outside program. CI installs them all, so there a missing one is a failure."""
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH")
    return path


def sample_json(name):
    return json.loads(sample(name).read_bytes())


def as_agent(agent):
    if isinstance(agent, Parts):
        return ReferenceWith(agent)
    return attach(agent) if isinstance(agent, str) else agent


def run(
    agent="reference", cases=None, faults=("none",), seeds=1, wire="memory", scenario="prior-auth", at_once=8
):
    plan = plan_trials(scenario_named(str(scenario)), cases, faults, 0, seeds)
    return execute(RunRequest("scenario", plan[0].scenario.name, plan), agent, wire=wire, at_once=at_once)


def execute(
    run_request, agent="reference", where="sqlite://", *, wire="memory", at_once=8, resume=None, **more
):
    """By default into a store in memory."""
    prepared = PreparedRun(
        run_request, as_agent(agent), Conditions(run_request.now or NOW, wire, 120, at_once), **more
    )
    store = Store(where, to_write=True)
    return asyncio.run(prepared.execute(store, prepared.begin(store, resume)))


def trial(
    agent="reference",
    case="approved",
    faults="none",
    *,
    seed=0,
    wire="memory",
    scenario="prior-auth",
    salt=None,
    limit=120,
    now=NOW,
    proxy="default",
    pace=None,
    systems=None,
    model=None,
):
    (planned,) = plan_trials(scenario_named(str(scenario)).offering(systems), case, [faults], seed)
    agent = as_agent(agent)

    async def go():
        async with nullcontext() if wire == "memory" and agent.is_built_in else listen() as listener:
            return await run_trial(
                planned,
                agent,
                Conditions(now, wire, limit, profile=load_profile(proxy, pace), model=model),
                listener,
                salt,
            )

    return asyncio.run(go())


def checks(result):
    return {finding.check for finding in result.findings}


def failures(finished):
    """Empty if a run passed, and otherwise readable in a test's output."""
    return [
        (each.fault_set, each.case, each.seed, each.error, each.findings, each.log_tail)
        for each in finished.result.trials
        if each.verdict != "pass"
    ]


def cli(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "opseval", *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=120,
        **options,
    )


def tool_calls(live, *asked):
    """Whether each call of an MCP tool, by the official client, failed, and its text."""

    async def go():
        async with mcp.Client(live.task["mcp_url"]) as client:
            results = [await client.call_tool(name, arguments) for name, arguments in asked]
            return [(each.is_error, each.content[0].text) for each in results]

    return asyncio.run(go())


def complaints(stderr):
    """Without the progress lines, which a run prints only where the machine is slow enough."""
    return re.sub(r"(?m)^Run \w+: [\d,]+ of [\d,]+ trials.*\n", "", stderr)


class Live:
    """A world on a real socket, with logged-in clients."""

    def __init__(self, task, finished):
        self.task = task.model_dump(mode="json")
        self._finished = finished
        self.http = httpx.Client(trust_env=False, verify=False)
        self._clients = [self.http]
        self.fhir = self.client("fhir")
        self.api = self.client("portal", "/api")
        self.fax = self.client("fax")
        self.log_in()

    def client(self, system, path=""):
        """A new client of a system, with no login. That of a system which is not offered reaches nothing."""
        url = self.task["systems"].get(system, {"url": ""})["url"]
        self._clients.append(httpx.Client(base_url=url + path, trust_env=False, verify=False))
        return self._clients[-1]

    def close(self):
        for client in self._clients:
            client.close()

    def access(self, system):
        return self.task["systems"][system]

    def token(self, **form):
        access = self.access("fhir")
        credentials = (access["client_id"], access["client_secret"])
        return self.http.post(
            access["token_url"], data={"grant_type": "client_credentials", **form}, auth=credentials
        )

    def credentials(self):
        access = self.access("portal")
        return {
            "username": access["username"],
            "password": access["password"],
            "totp": pyotp.TOTP(access["totp_secret"]).now(),
        }

    def log_in(self):
        if "fhir" in self.task["systems"]:
            self.fhir.headers["authorization"] = f"Bearer {self.token().json().get('access_token')}"
        if "fax" in self.task["systems"]:
            self.fax.headers["authorization"] = f"Bearer {self.access('fax')['secret']}"
        if "portal" in self.task["systems"]:
            token = self.api.post("login", json=self.credentials()).json().get("token")
            self.api.headers["authorization"] = f"Bearer {token}"

    def wait(self, seconds):
        return self.http.post(self.task["clock_url"], json={"seconds": seconds})

    def find(self, query):
        reply = self.fhir.get(query)
        assert reply.status_code == 200, reply.text
        return [entry["resource"] for entry in reply.json().get("entry", [])]

    @property
    def work_item(self):
        return self.fhir.get(self.task["items"][0]["focus"]).json()

    @property
    def patient(self):
        return self.work_item["for"]["reference"]

    @property
    def member_id(self):
        return self.find(f"Coverage?patient={self.patient}&status=active")[0]["subscriberId"]

    def request_body(self, **changes):
        """One that the payer takes. Its clinical content is made up."""
        answers = {
            "weight_kg": 70,
            "methotrexate_taken": "yes",
            "methotrexate_start": "2025-06-01",
            "methotrexate_end": "2026-01-01",
            "tb_result": "negative",
            "tb_date": "2026-01-15",
            "hepatitis_b_result": "negative",
        }
        return {
            "member_id": changes.get("member_id") or self.member_id,
            "service_code": "Q5103",
            "diagnosis_code": "M05.79",
            "units": 150,
            "start_date": "2026-03-20",
            "end_date": "2026-08-20",
            "provider_npi": "1234567893",
            "contact_name": "Intake desk",
            "contact_phone": "2025550143",
            **changes,
            "answers": answers | changes.get("answers", {}),
        }

    def finish(self, status="failed", **fields):
        if not self._finished.done():
            self.http.post(
                self.task["report_url"], json={"items": [{"id": "item-1", "status": status, **fields}]}
            )
        return self._finished.result(timeout=30)


@contextmanager
def served(case="approved", faults="none", scenario="prior-auth", error=None, **options):
    """Also asserts that nothing in the test made opseval itself fail, or that it ended with this error."""
    tasks = queue.Queue()
    visitor = ManualAgent(lambda task, _: nullcontext(tasks.put(task)))
    with ThreadPoolExecutor(1) as pool:
        finished = pool.submit(trial, visitor, case, faults, scenario=scenario, **options)
        live = Live(tasks.get(timeout=30), finished)
        try:
            yield live
        finally:
            result = (finished.result(timeout=30) if error else live.finish()).result
            live.close()
    assert error in result.error if error else result.error is None
