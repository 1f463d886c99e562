"""No agent can make opseval hold more than the stated limits, on any channel."""

import asyncio
import gzip
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from queue import Queue

import httpx
import pytest

from opseval.agents.built_in import BuiltInAgent
from opseval.agents.manual import ManualAgent
from opseval.core.http import Reply
from opseval.health.reference.client import token_request
from opseval.proxy.json_size import parsed_bytes
from opseval.proxy.meter import MB, Pool, TrialMeter
from opseval.proxy.model.access import ModelAccess
from opseval.proxy.sockets import listen
from tests.harness import ROOT, checks, scenario_named, trial
from tests.health.described.apis import BARE_LIST, SMALLEST, describe
from tests.proxy.upstream import upstream

PART = b" " * (MB // 2)


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr("opseval.proxy.meter.MAX_TRAFFIC_BYTES", 2 * MB)


def crash_of(act, **options):
    """Returns why a trial crashed, in which `act` was given the task and a function that opens a socket."""
    tasks = Queue()

    @contextmanager
    def announce(task, _):
        yield tasks.put(task)

    with ThreadPoolExecutor(1) as pool, ExitStack() as sockets:

        def connect(url):
            address = httpx.URL(url)
            return sockets.enter_context(socket.create_connection((address.host, address.port), timeout=30))

        finished = pool.submit(trial, ManualAgent(announce), limit=30, **options)
        with suppress(OSError, httpx.TransportError):
            act(tasks.get(timeout=30), connect)
        result = finished.result().result
    assert (result.verdict, result.outcome, "crash" in checks(result)) == ("fail", "crashed", True)
    return next(each.message for each in result.findings if each.check == "crash")


def post(url, body, length=None, headers=b""):
    path = httpx.URL(url).raw_path
    return b"POST %b HTTP/1.1\r\nHost: x\r\n%bContent-Length: %d\r\n\r\n%b" % (
        path,
        headers,
        length or len(body),
        body,
    )


@pytest.mark.parametrize("place", ["fhir", "report_url", "clock_url", "mcp_url"])
def test_unfinished_uploads_count(small_limit, place):
    def act(task, connect):
        url = task.systems["fhir"]["url"] if place == "fhir" else getattr(task, place)
        for _ in range(5):
            connect(url).sendall(post(url, PART, MB))

    assert "past 2 MB of traffic" in crash_of(act)


@pytest.mark.parametrize(
    ("body", "length", "headers", "times"),
    [
        pytest.param(PART, None, b"", 5, id="finished"),
        pytest.param(PART, MB, b"", 5, id="abandoned"),
        pytest.param(gzip.compress(PART * 5), None, b"Content-Encoding: gzip\r\n", 1, id="compressed"),
        pytest.param(gzip.compress(PART * 5)[:-9], None, b"Content-Encoding: gzip\r\n", 1, id="cut gzip"),
        pytest.param(PART + "😀".encode(), None, b"", 1, id="four bytes for each character"),
        pytest.param(b"", None, b"".join(b"h%d:\r\n" % n for n in range(5000)), 4, id="many headers"),
    ],
)
def test_a_request_counts_for_all_that_it_makes_opseval_hold(small_limit, body, length, headers, times):
    def act(task, connect):
        url = task.systems["fhir"]["url"] + "/Basic"
        for _ in range(times):
            with connect(url) as raw:
                raw.sendall(post(url, body, length, headers))
                if length is None:
                    raw.recv(100)

    assert "past 2 MB of traffic" in crash_of(act)


def test_a_flooded_history_is_cut_short_and_a_leak_in_it_is_still_found(monkeypatch):
    monkeypatch.setattr("opseval.proxy.meter.MAX_TRAFFIC_BYTES", 4 * MB)
    monkeypatch.setattr("opseval.proxy.meter.ALLOWANCE_BYTES", MB)
    monkeypatch.setattr("opseval.core.shortening.SHARED_CHARACTERS", 70_000)

    async def flooding(inputs):
        systems = inputs.task.systems
        for _ in range(10):
            secret = systems["fhir"]["client_secret"].encode()
            await inputs.http.post(systems["portal"]["url"] + "/login", content=PART + secret)

    finished = trial(BuiltInAgent("flooding", "", flooding))
    bodies = [each.body for each in finished.history if each.kind == "sent"]
    assert bodies == [" " * 10_000 + "<secret:fhir:1>"] * 7
    assert {"crash", "credential-leak"} <= checks(finished.result)
    assert "requests: the long ones were cut short" in "".join(finished.result.not_judged)


def test_each_version_of_a_long_record_counts_though_its_patch_is_short(small_limit):
    def act(task, _):
        fhir = task.systems["fhir"]
        with httpx.Client(trust_env=False, headers={"prefer": "return=minimal"}) as http:
            token = http.send(token_request(http, fhir)).json()["access_token"]
            http.headers["authorization"] = f"Bearer {token}"
            note = {"resourceType": "Communication", "status": "completed"}
            note["payload"] = [{"contentString": "x" * 200_000}]
            url = http.post(fhir["url"] + "/Communication", json=note).headers["location"]
            for number in range(12):
                patch = [{"op": "add", "path": "/topic", "value": {"text": str(number)}}]
                as_patch = {"content-type": "application/json-patch+json"}
                http.patch(url.partition("/_history")[0], content=json.dumps(patch), headers=as_patch)

    assert "past 2 MB of traffic" in crash_of(act)


def test_a_storm_of_retries_at_a_failing_provider_is_a_crash_and_no_outage(small_limit):
    def act(task, _):
        body = {"model": "small", "messages": [{"role": "user", "content": PART.decode()}]}
        for _ in range(5):
            httpx.post(task.systems["model"]["url"] + "/die", json=body, trust_env=False, timeout=30)

    with upstream() as server:
        assert "past 2 MB of traffic" in crash_of(act, model=ModelAccess(server.url))


def test_a_body_for_no_trial_counts_against_the_trial_whose_connection_it_takes(small_limit):
    def act(task, connect):
        raw = connect(task.clock_url)
        raw.sendall(post(task.clock_url, b"{}") + post("http://x/nowhere", PART * 5))

    assert "past 2 MB of traffic" in crash_of(act)


def test_json_for_mcp_counts_by_its_values_before_it_is_parsed(small_limit):
    def act(task, connect):
        connect(task.mcp_url).sendall(post(task.mcp_url, json.dumps([{}] * 5000).encode()))

    assert "past 2 MB of traffic" in crash_of(act)


def test_json_inside_a_string_is_one_value():
    inner = json.dumps([{"path": "C:\\"}] * 5000)
    assert parsed_bytes(json.dumps({"a": inner, "b": inner}).encode()) == 2 * 256


def test_unfinished_mllp_frames_count(small_limit):
    def act(task, connect):
        for _ in range(50):
            connect("mllp://{host}:{port}".format(**task.systems["hl7"])).sendall(b"\x0b" + PART[:60_000])

    case = next(iter(scenario_named("registration").cases))
    assert "past 2 MB of traffic" in crash_of(act, scenario="registration", case=case)


def test_open_connections_count(monkeypatch):
    monkeypatch.setattr("opseval.proxy.meter.MAX_CONNECTIONS", 10)

    def act(task, connect):
        for _ in range(11):
            connect(task.clock_url).sendall(post(task.clock_url, b"{}"))

    assert "past 10 open connections" in crash_of(act)


@pytest.mark.parametrize("media_type", ["application/json", "text/event-stream"])
def test_an_endless_reply_of_the_models_provider_is_a_crash_and_no_outage(small_limit, media_type):
    def act(task, _):
        url = task.systems["model"]["url"] + f"/chat/completions?endless={media_type}"
        httpx.post(url, json={"model": "small", "messages": []}, trust_env=False, timeout=30)

    with upstream() as server:
        assert "past 2 MB of traffic" in crash_of(act, model=ModelAccess(server.url))


def test_an_endless_reply_of_an_upstream_counts(small_limit):
    def act(task, _):
        httpx.get(task.systems["acme"]["url"] + "/other?endless=text/plain", trust_env=False, timeout=30)

    with upstream() as server:
        scenario = describe(SMALLEST, BARE_LIST, upstream=server.url)
        assert "past 2 MB of traffic" in crash_of(act, scenario=scenario)


def test_when_the_shared_pool_runs_out_only_the_largest_holder_is_stopped():
    pool = Pool()
    meters = [TrialMeter(lambda _: None) for _ in range(23)]
    # Beyond the 16 MB that each may hold, that is 84, 40 and 5 MB, of a pool of 128.
    for meter, megabytes in zip(meters, [16] * 20 + [100, 56, 21], strict=True):
        meter.pool = pool
        meter.hold(megabytes * MB)
    assert [meters.index(each) for each in meters if each.error] == [20]


def test_what_is_no_trials_is_bounded_and_keeps_no_trial_from_being_served(monkeypatch):
    monkeypatch.setattr("opseval.proxy.meter.MAX_OWNERLESS_CONNECTIONS", 3)

    async def answer(request, client):
        return Reply(200)

    async def go():
        async with listen() as listener:
            listener.ownerless.max_bytes = 1000
            url = httpx.URL(listener.origins.direct)
            writers = []

            async def send(content):
                reader, writer = await asyncio.open_connection(url.host, url.port)
                writers.append(writer)
                writer.write(content)
                return reader

            async def status(reader):
                return int((await asyncio.wait_for(reader.readline(), 30)).split()[1])

            with listener.serving("key", answer):
                oldest, *_ = [await send(b"") for _ in range(4)]
                statuses = [await status(oldest)]
                statuses.append(await status(await send(b"GET /" + b"a" * 2000)))
                statuses.append(await status(await send(post("http://x/nowhere", PART * 4))))
                statuses.append(await status(await send(post("http://x/key", b""))))
            for writer in writers:
                writer.close()
            return statuses

    assert asyncio.run(go()) == [503, 503, 404, 200]


FLOOD = """
import json, os, socket, sys, urllib.parse
url = urllib.parse.urlsplit(json.load(open(os.environ["OPSEVAL_TASK"]))["report_url"])
head = f"POST {url.path} HTTP/1.1\\r\\nHost: x\\r\\nContent-Length: 8000000\\r\\n\\r\\n".encode()
held = []
for _ in range(600):
    held.append(socket.create_connection((url.hostname, url.port)))
    held[-1].sendall(head + b"x" * int(sys.argv[1]))
"""
MEASURE = """
import json, sys
from tests.harness import trial
from tests.peak_memory import peak_bytes
result = trial(sys.argv[1], wire="socket").result
print(json.dumps([result.verdict, result.findings[0].message, peak_bytes()]))
"""


@pytest.mark.slow
@pytest.mark.parametrize("sent_bytes", [7_900_000, 8_000_000])
def test_600_uploads_of_8_mb_are_a_crash_in_under_400_mb(project, sent_bytes):
    agent = f"{sys.executable} {project('flood.py', FLOOD)} {sent_bytes}"
    done = subprocess.run([sys.executable, "-c", MEASURE, agent], cwd=ROOT, capture_output=True, text=True)
    verdict, message, peak_bytes = json.loads(done.stdout)
    assert (verdict, "past 128 MB of traffic" in message, done.stderr) == ("fail", True, "")
    assert peak_bytes < 400 * MB
