"""An agent that prints too much, or makes opseval work too hard, fails by itself."""

import asyncio
import os
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opseval.core.recorder import Recorder
from opseval.core.secrets import Secrets
from opseval.engine import agent_log, lag, own_load
from opseval.engine.agent_log import PIECE_CHARACTERS, AgentLog
from opseval.health.reference.client import Client
from opseval.health.reference.parts import Parts
from opseval.health.systems.portal.system import PortalSystem
from tests.harness import checks, cli, run


def logged(pieces, secrets):
    recorder = Recorder(SimpleNamespace(agent_seconds=0, world_seconds=0), secrets)
    log = AgentLog(recorder, secrets)
    for piece in pieces:
        log.write(piece)
    log.flush()
    return [each.text for each in recorder.history]


@settings(max_examples=15)
@given(st.integers(-40, 8), st.sampled_from([1000, 65_536, 300_000]))
def test_a_secret_is_found_wherever_a_long_line_is_cut(offset, size):
    secrets = Secrets()
    before = "x" * (PIECE_CHARACTERS + offset)
    text = before + secrets.issue("token:fhir") + "y" * 30_000
    texts = logged((text[start : start + size] for start in range(0, len(text), size)), secrets)
    assert "".join(texts) == before + "<token:fhir:1>" + "y" * 30_000
    assert len(texts) == 2


def test_a_flood_of_small_writes_makes_few_events(monkeypatch):
    monkeypatch.setattr(agent_log, "PROMPT_EVENTS", 3)
    assert logged(["a", "b\nc", "\n", *["d\n"] * 1000], Secrets()) == ["ab\n", "c\n", "d\n", "d\n" * 999]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "verdict", "found"),
    [
        ("print('x' * 8_000_000)", "fail", {"crash"}),
        ("[print('x' * 10**6, end='') for _ in range(1000)]", "fail", {"crash"}),
        ("print('x')", "error", set()),
    ],
)
def test_lag_excuses_a_crash_unless_the_agents_log_was_costly(code, verdict, found, monkeypatch):
    # A fast machine reads 8 MB within the CPU time that an agent is allowed. So each write costs 10 ms here,
    # on any machine, and 8 MB takes at least 31 writes, since asyncio reads at most 256 KB at once.
    monkeypatch.setattr(own_load, "time", SimpleNamespace(thread_time=count(step=0.01).__next__))
    monkeypatch.setattr(lag, "SPOILING_SECONDS", 0)  # so that every try meets some
    (result,) = run(
        f'{sys.executable} -c "{code}; raise SystemExit(1)"', "approved", wire="socket"
    ).result.trials
    assert (result.verdict, checks(result)) == (verdict, found)


@pytest.mark.slow
def test_lag_from_an_agents_own_heavy_request_is_no_excuse(monkeypatch):
    class Hasty(Client):
        attempts = 1

        def timeout_seconds(self, attempt):
            return 0.5

    handle = PortalSystem.handle

    async def heavily(self, request):
        if request.method == "POST" and request.path.endswith("authorizations"):
            await asyncio.sleep(0.05)
            until = time.thread_time() + 0.7
            while time.thread_time() < until:
                pass
            await asyncio.sleep(0.05)
        return await handle(self, request)

    monkeypatch.setattr(lag, "SPOILING_SECONDS", 0.5)
    monkeypatch.setattr(PortalSystem, "handle", heavily)
    (result,) = run(Parts(Hasty), "approved", wire="socket").result.trials
    assert (result.verdict, result.earlier.tries) == ("fail", 2)


TINY_CHUNKS = """
import json, os, socket, urllib.parse
url = urllib.parse.urlsplit(json.load(open(os.environ["OPSEVAL_TASK"]))["clock_url"])
head = f"POST {url.path} HTTP/1.1\\r\\nHost: x\\r\\nTransfer-Encoding: chunked\\r\\n\\r\\n".encode()
raw = socket.create_connection((url.hostname, url.port))
raw.sendall(head + b"1\\r\\nx\\r\\n" * 200_000 + b"0\\r\\n\\r\\n")
raw.recv(100)
raise SystemExit(1)
"""


@pytest.mark.slow
def test_lag_from_parsing_an_agents_tiny_chunks_is_no_excuse(project, monkeypatch):
    monkeypatch.setattr(lag, "SPOILING_SECONDS", 0)  # so that every try meets some
    agent = f"{sys.executable} {project('chunks.py', TINY_CHUNKS)}"
    (result,) = run(agent, "approved", wire="socket").result.trials
    assert (result.verdict, checks(result)) == ("fail", {"crash"})


def test_kill_9_of_a_one_process_run_leaves_no_agent_and_no_folder(tmp_path):
    # It first prints more than a pipe holds, and so waits until opseval has noted its session.
    # Then one process leaves the session, and the other drops its environment.
    steps = "setsid sleep 100 & echo $! $$ > pids.new; mv pids.new pids; exec env -i sleep 100"
    agent = f"sh -c 'yes | head -c 1000000; {steps}'"
    command = [sys.executable, "-m", "opseval", "scenario", "prior-auth", "--agent", agent]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as running:
        while not Path("pids").exists() and running.poll() is None:
            time.sleep(0.05)
        agents = [psutil.Process(int(each)) for each in Path("pids").read_text().split()]
        assert list(tmp_path.iterdir())
        running.kill()
    deadline = time.monotonic() + 20
    while list(tmp_path.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert list(tmp_path.iterdir()) == []
    assert [each for each in agents if each.is_running() and each.status() != psutil.STATUS_ZOMBIE] == []


def test_a_short_secret_is_warned_of_before_the_run_and_kept_out_of_the_stored_command():
    variables = {
        "PATH": os.environ["PATH"],
        "DB_PASSWORD": "abc12",
        "SKIP_TOKEN": "1",
        "API_KEY": "sk-0123456789",
    }
    done = cli(
        "scenario", "eligibility", "--case", "active", "--agent", "env PIN_SECRET=4711 true", env=variables
    )
    assert done.stderr.startswith("A secret in the agent's command, DB_PASSWORD is too short")
    assert "agent: env PIN_SECRET=<redacted> true" in done.stdout
