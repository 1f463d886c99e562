import json
import shutil

import httpx
import pytest

from tests.harness import cli
from tests.peers import free_port, running


@pytest.fixture(scope="module")
def port():
    server, port = shutil.which("toxiproxy-server"), free_port()
    if server is None:
        pytest.skip("toxiproxy-server is not on PATH, and neither Debian nor conda-forge packages it")
    with running([server, "-host", "127.0.0.1", "-port", str(port)], f"http://127.0.0.1:{port}/version"):
        yield port


def scenario(project, port, toxic, *more):
    project("proxies/tcp.yaml", f"toxiproxy: {{port: {port}, toxics: [{{{toxic}}}]}}")
    return cli("scenario", "prior-auth", "--case", "not-required", "--proxy", "tcp", "--json", *more)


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


def test_with_no_server_it_says_how_to_start_one(project):
    done = scenario(project, free_port(), "type: latency, latency: 1")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "toxiproxy-server -host 127.0.0.1" in done.stderr
