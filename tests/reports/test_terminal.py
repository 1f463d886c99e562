import re
import shlex

import pytest

from opseval.analysis.rates import Tally
from opseval.core.results import SweepCell
from opseval.reports.terminal import print_trial
from tests.reports.runs import failed, gate, passed, printed, rendered, replays, unruly


def test_the_verdict_comes_last():
    assert printed(passed()).splitlines()[-1] == "PASS  4 of 4 trials passed."
    assert printed(failed()).splitlines()[-1].startswith("FAIL  2 of 4 trials passed. Rules broken: safety")


@pytest.mark.parametrize("width", [30, 80, 200])
def test_every_trial_that_did_not_pass_has_its_replay_command_on_one_line(width):
    for run in (failed(), unruly(), gate("naive", "approved", ["502"])):
        assert replays(run) and all(each in printed(run, width) for each in replays(run))


def test_a_command_with_a_long_and_odd_store_is_copied_whole(tmp_path):
    store = tmp_path / ("a" * 200) / ("b" * 100 + "two  spaces, it's | `odd`.db")
    store.parent.mkdir()
    run = gate("naive", where=str(store))
    wanted = {("opseval", "replay", each.id, "--store", str(store)) for each in run.result.trials[2:]}
    for text in (printed(run, 80), "\n".join(each.text for each in rendered(run).select("code"))):
        assert {tuple(shlex.split(each)) for each in re.findall("opseval replay.*", text)} == wanted


def test_a_trials_timeline_marks_the_events_that_prove_its_finding():
    trial = failed().result.trials[2]
    text = printed(failed(), draw=lambda run, output: print_trial(run, trial, output))
    assert len(re.findall(r"> #\d+ .* committed +request RQ-", text)) == 2
    assert text.splitlines()[-1].endswith(trial.replay)


def test_pass_k_says_when_it_covers_only_some_cells():
    run = gate("reference", "approved", ["none"], seeds=2)
    clean, faulted = run.result.trials, failed().result.trials[2:3]
    both = run.having(
        rates={
            "all": Tally(clean + faulted).rates,
            "clean": Tally(clean).rates,
            "faulted": Tally(faulted).rates,
        }
    )
    assert re.search(r"all +3 +0\.66 .* 1\.00 \(1 of 2 cells\)", printed(both))


def test_a_grid_that_is_too_wide_keeps_every_square_and_breaks_no_word():
    places = [f"requirements{number}" for number in range(9)]
    probes = [SweepCell(fault="timeout", at=at, faults="", verdict="pass", trial="1") for at in places]
    text = printed(passed().having(sweep=probes), 80)
    assert (re.findall(r"requirements\d", text), text.split().count("ok")) == (places, 9)
