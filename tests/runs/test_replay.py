import shlex
import shutil
import sys
from pathlib import Path

import pytest

from opseval.core.errors import UsageError
from tests.runs.investigating import add_flaky, one_trial, opseval, result_of

LOST_REPLY = """description: The reply is lost.
injections:
  - {operation: payer.submit, when: after-commit, effect: reply, status: 504}
"""
OURS = "extends: prior-auth\ncases:\n  ours: {}\n"


def people(trial_id, *where):
    """What happened, less the ids, which are salted afresh in each trial."""
    history = result_of("show", trial_id, *where)[1]["history"]
    keys = ("kind", "system", "fault", "effect", "status")
    return [[each.get(key) for key in keys] for each in history]


def submitted(trial_id):
    history = result_of("show", trial_id)[1]["history"]
    first = next(each["change"] for each in history if each["kind"] == "committed")
    return {key: first["submission"][key] for key in ("units", "start_date", "end_date", "answers")}


def test_the_command_that_a_failure_prints_reproduces_it_five_times():
    trial = one_trial("mutant:blind-retry", "timeout")
    status, output = opseval(*shlex.split(trial["replay"])[1:])
    assert status == 1
    assert f"Trial {trial['id']} (duplicate-submission): reproduced 5 of 5." in output


@pytest.mark.parametrize("fate", ["changed", "deleted"])
def test_the_world_and_faults_come_from_the_store_whatever_becomes_of_their_files(project, fate):
    project("faults/lost.yaml", LOST_REPLY)
    project("scenarios/ours.yaml", OURS)
    project("proxies/ours.yaml", "faults: [no-total]\n")
    more = ("--proxy", "ours", "--seed", 7, "--now", "2024-02-29")
    trial = one_trial("mutant:blind-retry", "lost", *more, scenario="ours", case="ours")
    if fate == "changed":
        project("faults/lost.yaml", LOST_REPLY.replace("after-commit", "before-commit"))
        project("scenarios/ours.yaml", "extends: eligibility\n")
        project("proxies/ours.yaml", "faults: [outage]\n")
    else:
        for folder in ("faults", "scenarios", "proxies"):
            shutil.rmtree(folder)
    _, result = result_of("replay", trial["id"], "--trials", 1)
    (again,) = result["trials"]
    assert (result["replayed"]["reproduced"], result["notes"]) == (1, [])
    assert people(again["id"]) == people(trial["id"])
    assert {"lost", "ours/no-total"} <= {fault for _, _, fault, _, _ in people(again["id"])}
    assert submitted(again["id"]) == submitted(trial["id"])


def test_a_flaky_agent_is_reproduced_as_often_as_it_lapses(monkeypatch):
    add_flaky(monkeypatch, iter([True, True, False, True, True, True]))
    one_trial("flaky", "timeout@payer.submit")
    status, output = opseval("replay", "last")
    assert (status, "reproduced 4 of 5" in output) == (1, True)


def test_a_mended_agent_reproduces_nothing_and_exits_0():
    trial = one_trial("mutant:blind-retry", "timeout")
    status, result = result_of("replay", trial["id"], "--agent", "reference", "--trials", 2)
    assert (status, result["replayed"]["reproduced"], result["replayed"]["of"]) == (0, 0, 2)


def test_failing_another_check_is_no_reproduction():
    trial = one_trial("mutant:blind-retry", "timeout")
    status, result = result_of("replay", trial["id"], "--agent", "mutant:do-nothing", "--trials", 1)
    assert (status, result["replayed"]["reproduced"]) == (1, 0)


def test_a_run_with_no_failure_names_no_trial():
    one_trial("reference", "none")
    with pytest.raises(UsageError, match="has no failed trial"):
        opseval("replay", "last")


def test_an_exported_run_replays_with_no_store_and_stays_as_it_was():
    trial = one_trial("mutant:blind-retry", "timeout", "--export", "red.opseval")
    shutil.rmtree(".opseval")
    before = Path("red.opseval").read_bytes()
    for name in (["red.opseval"], [trial["id"], "--store", "red.opseval"]):
        assert result_of("replay", *name, "--trials", 1)[1]["replayed"]["reproduced"] == 1
    assert Path("red.opseval").read_bytes() == before


@pytest.mark.parametrize("verb", ["replay", "shrink"])
def test_a_command_in_an_exported_file_starts_only_if_given_as_the_agent(project, verb):
    started = Path("started").resolve()
    script = project("agent.py", f"open({str(started)!r}, 'w').close()")
    command = shlex.join([sys.executable, str(script)])
    one_trial(command, "none", "--export", "red.opseval")
    started.unlink()
    with pytest.raises(UsageError, match="starts no command from an exported file"):
        opseval(verb, "red.opseval")
    with pytest.raises(UsageError, match="--agent is empty"):  # as from an unset variable
        opseval(verb, "red.opseval", "--agent", "")
    assert not started.exists()
    opseval(verb, "red.opseval", "--agent", command, "--trials", 1)
    assert started.exists()
