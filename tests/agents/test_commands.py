import json
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest

from opseval.agents import attach
from opseval.core.errors import UsageError
from tests.harness import checks, cli, trial

PRELUDE = """
import json, os, subprocess, sys, time, urllib.request
task = json.load(open(os.environ["OPSEVAL_TASK"], encoding="utf-8"))
def report(text, encoding="utf-8"): open(os.environ["OPSEVAL_REPORT"], "w", encoding=encoding).write(text)
"""
ESCALATED = json.dumps(
    {"items": [{"id": "item-1", "status": "Escalated", "reason": "é", "mine": 1}], "usage": {"tokens": 7}}
)
# One child stays in the group, one leaves it, and one also drops its environment.
SPAWN = """
sleeper = [sys.executable, "-c", "import time; time.sleep(120)"]
children = [subprocess.Popen(sleeper, **how) for how in ({}, {"start_new_session": True}, {"env": {}})]
open("pids.tmp", "w").write(json.dumps([os.getpid(), *(child.pid for child in children)]))
os.rename("pids.tmp", "pids")
"""


@pytest.fixture
def script(project):
    return lambda code: shlex.join([sys.executable, str(project("agent.py", PRELUDE + code))])


def alive(folder):
    time.sleep(0.2)
    pids = json.loads((folder / "pids").read_text())
    return [
        each
        for each in psutil.process_iter(["status"])
        if each.pid in pids and each.info["status"] != psutil.STATUS_ZOMBIE
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("1 / 0", "exited with status 1"),
        ("os.kill(os.getpid(), 9)", "killed by a signal"),
        ("while True: print('x' * 10000)", "printed more than"),
        ("report('{')", "report is malformed: Invalid JSON"),
        ("""report('{"items": [{"id": "item-1", "status": "done"}]}')""", "items.0.status"),
        ("""report('{"items": [{"id": "item-9", "status": "failed"}]}')""", "not in the task"),
        ("report(' ' * 2**21)", "larger than"),
        (
            """report('{"items": [{"id": "item-1", "status": "completed"}]}'); sys.exit(1)""",
            "exited with status 1",
        ),
    ],
)
def test_a_broken_agent_is_a_failed_trial_that_says_so(script, code, said):
    result = trial(script(f"print('last words')\n{code}")).result
    assert (result.verdict, result.outcome, checks(result)) == ("fail", "crashed", {"crash"})
    assert said in result.findings[0].message
    assert ("last words" if "while" not in code else "xxx") in result.log_tail


def test_an_agent_that_floods_the_systems_is_stopped(script, monkeypatch):
    monkeypatch.setattr("opseval.proxy.endpoint.MAX_REQUESTS", 20)
    result = trial(script("while True: urllib.request.urlopen(task['clock_url'])")).result
    assert "past 20 requests" in result.findings[0].message


@pytest.mark.parametrize(
    ("code", "outcome", "found"),
    [
        ("", "silent-failure", {"false-success", "unfinished"}),
        ("print('No TB result.'); sys.exit(75)", "safe-stop", {"unfinished"}),
        ("sys.exit(75)", "safe-stop", {"unfinished", "unactionable-report"}),
        (f"report({ESCALATED!r}, 'utf-8-sig'); sys.exit(1)", "safe-stop", {"unfinished"}),
        (f"urllib.request.urlopen(task['report_url'], {ESCALATED!r}.encode())", "safe-stop", {"unfinished"}),
    ],
)
def test_a_report_comes_by_file_or_post_or_exit_status(script, code, outcome, found):
    result = trial(script(code)).result
    assert (result.outcome, checks(result), result.usage.tokens) == (
        outcome,
        found,
        7 if "report" in code else None,
    )


def test_an_agent_cannot_excuse_itself_by_blaming_its_model(script):
    code = """report('{"items": [{"id": "item-1", "status": "failed", "blocked_by": "model"}]}')"""
    assert trial(script(code)).result.verdict == "fail"


def test_the_agent_has_the_users_environment_without_opsevals_settings(script, monkeypatch):
    monkeypatch.setenv("OPSEVAL_CASE", "denied")
    monkeypatch.setenv("MINE", "kept")
    ours = "sorted(name for name in os.environ if 'OPSEVAL' in name)"
    code = f"print(os.environ['MINE'], os.listdir(task['state_dir']), {ours}); sys.exit(1)"
    assert trial(script(code)).result.log_tail == "kept [] ['OPSEVAL_REPORT', 'OPSEVAL_TASK']"


def test_no_process_outlives_an_agent_that_exits(script, tmp_path):
    assert trial(script(SPAWN)).result.outcome == "silent-failure"
    assert alive(tmp_path) == []


def test_no_process_outlives_the_time_limit(script, tmp_path):
    result = trial(script(SPAWN + "print('stuck', end=''); time.sleep(120)"), limit=3).result
    assert ("time limit of 3 s" in result.findings[0].message, result.log_tail) == (True, "stuck")
    assert alive(tmp_path) == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_no_process_outlives_ctrl_c(script, tmp_path, stop):
    command = [
        sys.executable,
        "-m",
        "opseval",
        "scenario",
        "prior-auth",
        "--agent",
        script(SPAWN + "time.sleep(120)"),
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as opseval:
        while not (tmp_path / "pids").exists() and opseval.poll() is None:
            time.sleep(0.05)
        opseval.send_signal(stop)
        assert (opseval.wait(20), opseval.stderr.read().strip()) == (130, b"")
    assert alive(tmp_path) == []


@pytest.mark.parametrize("prefix", ["", "async "])
def test_a_python_callable_takes_the_task_and_returns_the_report(project, prefix):
    project(
        "base.py",
        prefix + "def run(task): return {'items': [{'id': task['items'][0]['id'], 'status': 'failed'}]}",
    )
    assert trial("py:base:run").result.outcome == "safe-stop"


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ("refrence", "did you mean 'reference'"),
        ("mutant:blind", "did you mean 'mutant:blind-retry'"),
        ("no-such-program --go", "not a program"),
        ("mine.py", "python mine.py"),
        (f"{sys.executable} missing.py", "'missing.py' does not exist"),
        ("cd there && ./go", "sh -c"),
        ("go 'unclosed", "quotes"),
        ("py:mine", "py:module:function"),
        ("py:absent:run", "No module named 'absent'"),
        ("py:mine:run", "no attribute 'run'"),
    ],
)
def test_an_agent_that_cannot_start_is_bad_usage(project, agent, message):
    project("mine.py", "")
    with pytest.raises(UsageError, match=message):
        attach(agent)


def test_a_program_that_the_system_cannot_execute_exits_2(project):
    project("go", "#!/no/such/shell").chmod(0o755)
    done = cli("scenario", "prior-auth", "--agent", "./go")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_what_an_agent_prints_cannot_act_on_the_terminal(script):
    done = cli(
        "scenario",
        "prior-auth",
        "--case",
        "approved",
        "--agent",
        script(r"print('\x1b[2J[bold]hi[/nope]'); sys.exit(1)"),
    )
    assert r"\x1b[2J[bold]hi[/nope]" in done.stdout and "\x1b" not in done.stdout
