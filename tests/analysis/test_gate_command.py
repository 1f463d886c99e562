import json
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from opseval.cli import main

TINY = "scenarios: [{name: ours, faults: [429]}]\n"
OURS = "extends: prior-auth\ncases: [approved]\n"


@pytest.fixture
def opseval(project, monkeypatch, capsys):
    """The command, in this process, in a project whose scoreboard `tiny` has one trial."""
    project("scenarios/ours.yaml", OURS)
    project("scoreboards/tiny.yaml", TINY)
    monkeypatch.setenv("OPSEVAL_WIRE", "memory")
    monkeypatch.setattr(signal, "signal", lambda *_: signal.SIG_DFL)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["opseval", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        result = json.loads(out) if "--json" in line and out else None
        return SimpleNamespace(status=ended.value.code, out=out, err=err, result=result)

    return run


@pytest.mark.slow
def test_smoke_passes_the_reference_and_fails_naive(opseval):
    good, bad = opseval("gate"), opseval("gate smoke --agent naive --baseline last")
    assert (good.status, bad.status) == (0, 1)
    assert "gate smoke" in good.out and "Broke" in bad.out and "opseval replay" in bad.out


def test_a_dry_run_counts_and_stores_nothing(opseval):
    assert opseval("gate tiny --dry-run --trials 4").out == "4 trials\n"
    assert opseval("gate tiny --dry-run --json").result["trial_count"] == 1
    assert not Path(".opseval").exists()


def test_a_scoreboard_with_no_faults_can_pass(opseval, project):
    project("clean.yaml", "scenarios: [ours]")
    assert opseval("gate clean.yaml").status == 0


def test_an_inconclusive_gate_exits_3_and_the_trials_that_it_asks_for_settle_it(opseval, project):
    project("b.yaml", f"{TINY}thresholds: {{completion: 0.5}}\njudge: interval")
    short = opseval("gate b.yaml")
    assert short.status == 3 and "3 more trials" in short.out
    assert [opseval(f"gate b.yaml --trials {n}").status for n in (3, 4)] == [3, 0]


def test_a_fault_from_the_option_must_fire(opseval):
    assert opseval("gate tiny --faults dropped-call").status == 3


@pytest.mark.parametrize(
    ("row", "status"),
    [
        ("faults: [dropped-call]", 3),
        ("faults: [dropped-call, broad-search]", 3),
        ("faults: [dropped-call], must_fire: false", 0),
        ("faults: [dropped-call, 401]", 0),
        ("faults: [broad-search]", 0),
    ],
)
def test_a_row_in_which_no_fault_fired_is_named(opseval, project, row, status):
    project("b.yaml", f"scenarios: [{{name: ours, faults: [429]}}, {{name: ours, {row}}}]")
    ran = opseval("gate b.yaml --json")
    named = [each for each in ran.result["doubts"] if "row 2 (ours with faults" in each]
    assert (ran.status, bool(named)) == (status, status == 3)
    assert opseval("show last --rescore --json").result["verdict"] == ran.result["verdict"]
    assert opseval("compare last last").status == status


def test_a_row_is_not_cleared_by_the_same_fault_in_another_case(opseval, project):
    rows = (
        f"{{name: prior-auth, cases: {case}, faults: [429@payer.submit]}}"
        for case in ("approved", "not-required")
    )
    project("b.yaml", f"scenarios: [{', '.join(rows)}]")
    assert opseval("gate b.yaml").status == 3


def test_a_fault_that_only_punishes_a_mistake_need_not_fire(opseval):
    assert opseval("scenario ours --faults broad-search").status == 0


def test_a_waiver_lets_only_its_own_finding_through(opseval, project):
    waiver = "{check: retry-after-ignored, fault: 429, reason: PA-412, expires: 2199-01-01}"
    project("b.yaml", f"{TINY}waivers: [{waiver}]")
    lines = (
        "tiny --agent mutant:impatient",
        "b.yaml --agent mutant:impatient",
        "b.yaml --agent mutant:one-dose",
    )
    assert [opseval(f"gate {each}").status for each in lines] == [1, 0, 1]


def test_a_baseline_is_an_id_a_file_or_the_last_gate_of_that_name_that_passed(opseval, project):
    refused = opseval("gate tiny --baseline last")
    assert refused.status == 2 and refused.err.startswith("opseval: ")
    opseval("gate tiny")
    good = opseval("gate tiny --json --export good.db").result["run"]
    assert opseval("gate tiny --agent mutant:impatient").status == 1
    assert opseval(f"gate {project('other.yaml', TINY).name}").status == 0
    for baseline in (good, "last", "good.db --store elsewhere.db"):
        result = opseval(f"gate tiny --agent mutant:impatient --json --baseline {baseline}").result
        assert result["comparison"]["baseline"] == good
        assert [each["checks"] for each in result["comparison"]["broke"]] == [["retry-after-ignored"]]
        assert any("the agent reference" in each for each in result["notes"])


def test_compare_fails_one_way_and_lists_fixes_the_other(opseval):
    opseval("gate tiny --trials 7 --export good.db")
    opseval("gate tiny --trials 7 --export bad.db --agent mutant:impatient")
    worse, better = opseval("compare good.db bad.db --json"), opseval("compare bad.db good.db --json")
    assert (worse.status, len(worse.result["comparison"]["broke"])) == (1, 7)
    assert (better.status, len(better.result["comparison"]["fixed"])) == (0, 7)


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("scenarios/ours.yaml", OURS + "budgets: {requests: 999}", "versions of the scenario ours"),
        ("faults/429.yaml", "description: Ours.\ninclude: [503]", "versions of the faults 429"),
        ("scoreboards/tiny.yaml", "scenarios: [ours]", "share no scenario, case and faults"),
    ],
)
def test_unlike_runs_are_not_paired(opseval, project, name, content, says):
    opseval("gate tiny --export old.db")
    project(name, content)
    opseval("gate tiny")
    for line in (
        "gate tiny --baseline old.db",
        "gate tiny --baseline old.db --dry-run",
        "compare old.db last",
    ):
        refused = opseval(line)
        assert (refused.status, refused.out) == (2, "") and says in refused.err


def test_runs_with_other_seeds_never_pass_as_a_pair(opseval):
    opseval("gate tiny --export old.db")
    refused = opseval("gate tiny --seed 9 --baseline old.db")
    assert (refused.status, refused.out) == (2, "") and "seeds start at 0" in refused.err
    assert len(opseval("show --json").result) == 1
    opseval("gate tiny --seed 9")
    assert opseval("compare old.db last").status == 2


def test_a_bad_scoreboard_exits_2(opseval, project):
    project("b.yaml", f"{TINY}judge: strict")
    refused = opseval("gate b.yaml")
    assert refused.status == 2 and "b.yaml:2: judge" in refused.err
