"""Worker processes and a Dask cluster: the same findings as one process, whatever is killed."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from opseval.core.errors import UsageError
from opseval.store.store import Store
from tests.harness import NOW, cli
from tests.peers import free_port
from tests.runs.investigating import opseval
from tests.store.tools import script, start, stored_trials

TRIALS = 120
SOAK = ("soak", "ours", "--trials", TRIALS, "--seed", 3, "--now", NOW.isoformat(), "--agent", "naive")
SOAK += ("--wire", "memory", "--concurrency", 2, "--json")
# The workers of a cluster are in another folder, and have none of these.
FILES = {
    "scoreboards/ours.yaml": "scenarios: [{name: own, faults: [401, 429, odd]}]",
    "scenarios/own.yaml": "extends: eligibility\n"
    "checks: {few: {axis: correctness, rule: x, python: 'held:few'}}",
    "faults/odd.yaml": "description: x\ninjections: [{operation: chart.read, effect: reply, status: 503}]",
    "scenarios/held_helper.py": "import pathlib\n"
    "MOST = int(pathlib.Path(__file__).with_name('most').read_text())",
    "scenarios/most": "26",
    # A file slows the trials, so that a kill finds the run under way.
    "scenarios/held.py": "import os, time, held_helper\n"
    "def few(trial):\n"
    "    time.sleep(0.1 * os.path.exists(%r))\n"
    "    return len(trial['history']) <= held_helper.MOST",
}


def until(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def saved(where):
    with suppress(UsageError, IndexError):
        return Store(where).listed()[0].trial_count
    return 0


def findings(where):
    return {
        place: (
            each.case,
            each.fault_set,
            each.seed,
            each.verdict,
            each.axes,
            [one.cause for one in each.findings],
        )
        for place, each in stored_trials(where).items()
    }


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def dask_cluster(folder):
    """Its address and its two workers."""
    folder.mkdir()
    port, local = free_port(), ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    worker = ("worker", f"tcp://127.0.0.1:{port}", "--nthreads", "1", "--no-nanny")
    with ExitStack() as stack:
        started = []
        for words in (("scheduler", "--port", str(port)), worker, worker):
            command = [sys.executable, "-m", "dask", *words, *local]
            started.append(stack.enter_context(psutil.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)))
            stack.callback(lambda each=started[-1]: is_gone(each) or each.kill())
        yield f"tcp://127.0.0.1:{port}", started[1:]


@pytest.mark.parametrize("executor", ["workers", "cluster"])
@pytest.mark.slow
def test_a_run_whose_worker_and_coordinator_are_killed_resumes_to_the_same_findings(
    project, tmp_path, executor
):
    for name, content in FILES.items():
        project(name, content.replace("%r", repr(str(tmp_path / "slow"))))
    with ExitStack() as stack:
        value, hosts = (
            stack.enter_context(dask_cluster(tmp_path / "far")) if executor == "cluster" else (2, [])
        )
        whole = json.loads(cli(*SOAK, "--store", "whole.db").stdout)
        project("slow", "")
        command = (*SOAK, f"--{executor}", value, "--store", "cut.db")
        coordinator = stack.enter_context(start(*command))
        stack.callback(coordinator.kill)
        until(lambda: saved("cut.db") >= 10 or coordinator.poll() is not None)
        parents = hosts or [psutil.Process(coordinator.pid)]
        workers = until(lambda: (some := [one for each in parents for one in each.children()])[1:] and some)
        (hosts or workers)[0].kill()
        at_the_kill = saved("cut.db")
        until(lambda: saved("cut.db") >= at_the_kill + 20)
        coordinator.kill()
        coordinator.wait()
        until(lambda: all(map(is_gone, workers[:1] if hosts else workers)))
        kept = {place: each.id for place, each in stored_trials("cut.db").items()}
        (tmp_path / "slow").unlink()
        done = cli(*command, "--resume", "last")
    resumed = json.loads(done.stdout)
    assert len(kept) < TRIALS
    assert kept.items() <= {place: each.id for place, each in stored_trials("cut.db").items()}.items()
    assert findings("cut.db") == findings("whole.db")
    assert "few" in {each["check"] for each in whole["failures"]}
    assert (done.returncode, resumed["rates"], resumed["doubts"]) == (1, whole["rates"], [])


@pytest.mark.slow
def test_a_trial_that_kills_every_worker_is_an_error(project):
    agent = script(
        "import time; print(os.getpid(), file=open('pids', 'a'), flush=True)\n"
        "os.kill(os.getppid(), 9); time.sleep(100)"
    )
    done = cli("scenario", "eligibility", "--case", "active", "--agent", agent, "--workers", 2, "--json")
    (result,) = json.loads(done.stdout)["trials"]
    assert (done.returncode, result["earlier"]["tries"], result["error"]) == (3, 2, "its worker process died")
    for pid in map(int, Path("pids").read_text().split()):
        assert not psutil.pid_exists(pid) or is_gone(psutil.Process(pid))


@pytest.mark.slow
def test_a_killed_coordinator_leaves_no_agent_running(project):
    agent = script("import time; open('pid', 'w').write(str(os.getpid())); time.sleep(100)")
    pid = project("pid", "")
    with start(
        "scenario", "eligibility", "--case", "active", "--agent", agent, "--workers", 2
    ) as coordinator:
        running = psutil.Process(int(until(pid.read_text)))
        coordinator.kill()
    assert until(lambda: is_gone(running))


def test_what_needs_one_process_is_refused(project):
    project("opseval.toml", '[agents.ours]\nurl = "http://127.0.0.1:9/"\nreset = "true"')
    with pytest.raises(UsageError, match="needs one process; leave --workers out"):
        opseval("gate", "--agent", "ours", "--workers", 2)
