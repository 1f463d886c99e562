"""The adapter, against a stand-in, and against the real server too where that is on PATH."""

import json
import shutil
import socket

import httpx
import pytest

from opseval.core.errors import UsageError
from opseval.proxy.toxics import Toxiproxy
from opseval.proxy.wire import Origins
from tests.harness import cli
from tests.peers import free_port, running
from tests.proxy import toxiproxy_stand_in


@pytest.fixture(scope="module", params=["stand-in", "real"])
def port(request):
    if request.param == "stand-in":
        with toxiproxy_stand_in.stand_in() as port:
            yield port
        return
    server, port = shutil.which("toxiproxy-server"), free_port()
    if server is None:
        pytest.skip("toxiproxy-server is not on PATH, and neither Debian nor conda-forge packages it")
    with running([server, "-host", "127.0.0.1", "-port", str(port)], f"http://127.0.0.1:{port}/version"):
        yield port


@pytest.fixture
def api(port):
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
        yield client


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        yield server


@pytest.fixture
def origins(listener):
    direct = f"http://127.0.0.1:{listener.getsockname()[1]}"
    return Origins(direct, direct, direct)


def scenario(project, port, toxic, *more):
    project("proxies/tcp.yaml", f"toxiproxy: {{port: {port}, toxics: [{{{toxic}}}]}}")
    return cli("scenario", "prior-auth", "--case", "not-required", "--proxy", "tcp", "--json", *more)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("toxic", "least_seconds"),
    [
        ("type: latency, latency: 100", 1),  # over more than ten requests
        ("type: bandwidth, rate: 8", 1),  # over more than 8 KB
        ("type: slicer, average_size: 100, delay: 15000", 1),
    ],
)
def test_a_toxic_slows_a_trial_that_still_passes(project, port, toxic, least_seconds):
    done = scenario(project, port, toxic, "--wire", "memory")
    assert done.returncode == 0
    assert json.loads(done.stdout)["trials"][0]["usage"]["wall_seconds"] > least_seconds
    assert httpx.get(f"http://127.0.0.1:{port}/proxies").json() == {}


def test_a_reset_reaches_the_agent_and_its_report_goes_round(project, port):
    agent = """
import httpx, pytest

def run(task):
    with pytest.raises(httpx.ReadError):
        httpx.get(task["systems"]["fhir"]["url"] + "/metadata")
    httpx.post(task["report_url"], json={"items": [{"id": "item-1", "status": "failed", "reason": "Reset."}]})
"""
    project("agent.py", agent)
    done = scenario(project, port, "type: reset_peer", "--agent", "py:agent:run")
    assert json.loads(done.stdout)["trials"][0]["outcome"] == "safe-stop"


def test_every_key_of_a_toxic_reaches_the_server_under_its_own_name(port, api, origins):
    """Toxiproxy drops an attribute that it doesn't know, and shows only those that it does."""
    attributes = {
        "latency": {"latency": 7, "jitter": 3},
        "bandwidth": {"rate": 9},
        "slicer": {"average_size": 50, "size_variation": 5, "delay": 11},
        "reset_peer": {"timeout": 13},
    }
    common = {"stream": "upstream", "toxicity": 0.5}
    toxics = [{"type": kind, **common, **values} for kind, values in attributes.items()]
    with Toxiproxy(port=port, toxics=toxics).in_front_of(origins) as fronted:
        (proxy,) = api.get("/proxies").json().values()
    assert (f"http://{proxy['listen']}", f"http://{proxy['upstream']}") == (fronted.systems, origins.direct)
    assert (fronted.direct, fronted.elsewhere) == (origins.direct, origins.elsewhere)
    assert {each["type"]: each["attributes"] for each in proxy["toxics"]} == attributes
    assert all(each.items() >= common.items() for each in proxy["toxics"])


def test_two_runs_share_a_server_and_a_profile_may_repeat_a_toxic(port, api, origins):
    profile = Toxiproxy(port=port, toxics=[{"type": "latency", "latency": 1}] * 2)
    with profile.in_front_of(origins):
        with profile.in_front_of(origins):
            assert [len(each["toxics"]) for each in api.get("/proxies").json().values()] == [2, 2]
        assert len(api.get("/proxies").json()) == 1


def test_sliced_bytes_arrive_whole_in_both_directions(port, origins, listener):
    slicer = {"type": "slicer", "average_size": 10, "size_variation": 4}
    content = bytes(range(256)) * 4
    with Toxiproxy(port=port, toxics=[slicer, slicer | {"stream": "upstream"}]).in_front_of(
        origins
    ) as fronted:
        url = httpx.URL(fronted.systems)
        with socket.create_connection((url.host, url.port), 30) as client, listener.accept()[0] as server:
            for sender, receiver in ((client, server), (server, client)):
                sender.sendall(content)
                with receiver.makefile("rb") as received:
                    assert received.read(len(content)) == content


def test_the_proxy_is_removed_when_the_run_raises(port, api, origins):
    with pytest.raises(KeyError), Toxiproxy(port=port).in_front_of(origins):
        raise KeyError
    assert api.get("/proxies").json() == {}


def test_a_proxy_that_someone_else_removed_is_no_error(port, api, origins):
    with Toxiproxy(port=port).in_front_of(origins):
        (name,) = api.get("/proxies").json()
        assert api.delete(f"/proxies/{name}").status_code == 204


def test_the_stand_in_refuses_what_the_real_server_does(api, origins):
    upstream = origins.direct.removeprefix("http://")
    proxy = {"name": "a", "listen": "127.0.0.1:0", "upstream": upstream}
    toxics = "/proxies/a/toxics"
    steps = [
        (toxics, {"type": "latency"}, 404, "proxy not found"),
        ("/proxies", [], 400, "bad request body"),
        ("/proxies", proxy | {"name": ""}, 400, "missing required field: name"),
        ("/proxies", {"name": "a"}, 400, "missing required field: upstream"),
        ("/proxies", proxy | {"listen": upstream}, 500, "listen tcp"),
        ("/proxies", proxy, 201, ""),
        ("/proxies", proxy, 409, "proxy already exists"),
        (toxics, {"type": "lag"}, 400, "invalid toxic type"),
        (toxics, {"type": "latency", "stream": "both"}, 400, "stream was invalid"),
        (toxics, {"type": "latency", "name": 0}, 400, "bad request body"),
        (toxics, {"type": "latency", "attributes": {"latency": 1.5}}, 400, "bad request body"),
        (toxics, {"type": "latency", "attributes": {"misspelt": 1}}, 200, ""),
        (toxics, {"type": "slicer", "name": "latency_downstream"}, 409, "toxic already exists"),
    ]
    for path, body, status, error in steps:
        reply = api.post(path, json=body)
        assert (reply.status_code, reply.json().get("error", "")[: len(error)]) == (status, error), body
    assert [api.delete("/proxies/a").status_code for _ in range(2)] == [204, 404]


@pytest.mark.parametrize("status", [400, 404, 409, 500])
@pytest.mark.parametrize("step", ["__init__", "add_toxic"])
def test_a_server_that_refuses_a_step_stops_the_run_and_keeps_no_proxy(monkeypatch, origins, step, status):
    def refuse(*_):
        raise toxiproxy_stand_in.ApiError(status, "refused")

    monkeypatch.setattr(toxiproxy_stand_in.Relay, step, refuse)
    with toxiproxy_stand_in.stand_in() as port:
        profile = Toxiproxy(port=port, toxics=[{"type": "latency", "latency": 1}])
        with pytest.raises(UsageError, match="no working Toxiproxy"), profile.in_front_of(origins):
            pass
        assert httpx.get(f"http://127.0.0.1:{port}/proxies").json() == {}


def test_with_no_server_it_says_how_to_start_one(project):
    done = scenario(project, free_port(), "type: latency, latency: 1")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "toxiproxy-server -host 127.0.0.1" in done.stderr
