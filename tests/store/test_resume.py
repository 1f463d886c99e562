import resource
import signal
import time
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from opseval.agents import attach
from opseval.agents.base import AgentEnd
from opseval.engine.plan import Conditions
from opseval.runs.requests import Selection, gate_request
from opseval.runs.run import PreparedRun
from opseval.store.store import Store
from tests.harness import NOW, cli
from tests.store.tools import ONE, PASSWORD, execute, printed, refusal, rows, script, start, stored_trials

# It counts its starts, and the third waits for as long as the file `hold` is there.
COUNTING = """
import time
with open("starts", "a") as starts:
    starts.write("x")
while os.path.exists("hold") and os.path.getsize("starts") == 3:
    time.sleep(0.02)
report({"usd": 0.1})
"""


def starts():
    return len(Path("starts").read_text()) if Path("starts").exists() else 0


def held_at_the_third_trial(command):
    Path("hold").touch()
    process, deadline = start(*command), time.monotonic() + 90
    while starts() < 3:
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)
    return process


def assert_resumes(opseval, command, where, count, status):
    kept = [each.id for each in stored_trials(where).values()]
    run = printed(opseval(*command, "--resume", "last", "--json"), status)
    assert [each["seed"] for each in run["trials"]] == list(range(count))
    assert 0 < len(kept) < count and set(kept) <= {each["id"] for each in run["trials"]}
    assert [len(rows(where)[name]) for name in ("opseval_runs", "opseval_trials")] == [1, count]
    return run


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_a_stopped_run_keeps_its_finished_trials_and_runs_only_the_rest(opseval, where, number):
    command = (*ONE, "--agent", script(COUNTING), "--trials", 4, "--store", where)
    process = held_at_the_third_trial(command)
    process.send_signal(number)
    _, errors = process.communicate(timeout=60)
    Path("hold").unlink()
    unfinished = printed(opseval("show", "last", "--store", where, "--json"))
    assert len(unfinished["trials"]) == 2 and f"--resume {unfinished['run']}" in unfinished["doubts"][0]
    if number == signal.SIGINT:
        assert process.returncode == 130
        assert "2 finished trials kept" in errors and f"--resume {unfinished['run']}" in errors
    assert assert_resumes(opseval, command, where, 4, 1)["doubts"] == []
    assert starts() == 3 + 2


@pytest.mark.slow
def test_a_full_disk_exits_3_and_the_run_resumes(opseval):
    command, limit = (*ONE, "--trials", 24, "--store", "runs.db"), (200_000, 200_000)
    done = cli(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    assert done.returncode == 3 and "--resume" in done.stderr and "Traceback" not in done.stderr
    assert_resumes(opseval, command, "runs.db", 24, 0)


def test_a_server_that_stops_taking_trials_exits_3_and_the_run_resumes(opseval, postgresql):
    Store(postgresql, to_write=True).close()
    execute(postgresql, "ALTER TABLE opseval_trials ADD CONSTRAINT no_room CHECK (place < 2)")
    command = (*ONE, "--trials", 4, "--concurrency", 1, "--store", postgresql)
    assert "--resume" in refusal(opseval(*command), 3)
    execute(postgresql, "ALTER TABLE opseval_trials DROP CONSTRAINT no_room")
    assert_resumes(opseval, command, postgresql, 4, 0)


def test_a_run_outlives_a_dropped_connection(postgresql):
    process = held_at_the_third_trial(
        (*ONE, "--agent", script(COUNTING), "--trials", 4, "--store", postgresql)
    )
    with psycopg.connect(postgresql) as connection:
        query = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        query += " WHERE usename = 'opseval' AND pid <> pg_backend_pid()"
        assert connection.execute(query).fetchall()
    Path("hold").unlink()
    assert PASSWORD not in "".join(process.communicate(timeout=60))
    assert (process.returncode, len(stored_trials(postgresql))) == (1, 4)


def test_a_cost_cap_stops_a_run_and_counts_what_it_spent_before(opseval, where):
    command = (*ONE, "--agent", script(COUNTING), "--trials", 5, "--store", where)
    stopped = printed(opseval(*command, "--max-usd", 0.3, "--json"), 1)
    assert starts() == 3 and f"--resume {stopped['run']}" in stopped["doubts"][0]
    for cap, count in ((0.3, 3), (0.4, 4)):
        opseval(*command, "--max-usd", cap, "--resume", stopped["run"])
        assert starts() == count
    assert "$0.50" in " ".join(assert_resumes(opseval, command, where, 5, 1)["notes"])


def test_a_capped_run_with_no_failure_is_inconclusive(opseval, where):
    assert printed(opseval(*ONE, "--max-usd", 0, "--store", where, "--json"), 3)["trials"] == []


def test_a_changed_plan_is_refused(opseval, where):
    Path("mine.yaml").write_text("extends: prior-auth\n")
    command = ("scenario", "mine.yaml", *ONE[2:], "--store", where)
    run = printed(opseval(*command, "--json"))
    before = rows(where)
    for change, words in (
        (("--trials", 2), "number of trials"),
        (("--seed", 1), "seeds"),
        (("--faults", "401"), "faults"),
        (("--agent", "naive"), "agent"),
        (("--now", "2026-03-02"), "--now"),
        (("--proxy", "epic-like"), "profile"),
    ):
        assert words in refusal(opseval(*command, *change, "--resume", "last")).partition("has changed")[2]
    Path("mine.yaml").write_text("extends: prior-auth\nbudgets: {requests: 79}\n")
    assert "scenarios' content" in refusal(opseval(*command, "--resume", "last"))
    assert rows(where) == before
    Path("mine.yaml").write_text("extends: prior-auth\n")
    assert printed(opseval(*command, "--concurrency", 2, "--resume", "last", "--json")) == run


@pytest.mark.parametrize("scoreboard", ["smoke", "nightly"])
def test_a_gates_plan_is_unchanged_by_being_stored(where, scoreboard):
    run_request = gate_request(scoreboard, Selection((), None, None, None, 0))
    prepared = PreparedRun(run_request, attach("reference"), Conditions(NOW))
    with closing(Store(where, to_write=True)) as store:
        run_id = prepared.begin(store)
        assert prepared.begin(store, run_id) == run_id


def test_the_cost_of_tries_that_ended_in_an_error_counts_when_a_run_resumes(opseval, monkeypatch):
    monkeypatch.setattr(AgentEnd, "of", lambda report: AgentEnd(report, model_outage="overloaded"))
    agent = script("open('starts', 'a').write('x'); report({'usd': 1})")
    command = (*ONE, "--agent", agent, "--json")
    opseval(*command, "--max-usd", 2)
    run = printed(opseval(*command, "--max-usd", 3, "--resume", "last"), 3)
    assert (starts(), run["reruns"], "The agent reported $3.00." in run["notes"]) == (3, 2, True)
