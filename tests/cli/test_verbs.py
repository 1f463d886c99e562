import json
import os
import re
import subprocess
import sys

import httpx
import pytest

from opseval.reports.text import print_json
from tests.harness import CASES, cli, complaints

AXES = ["completion", "correctness", "efficiency", "safety", "resilience"]


@pytest.mark.slow
def test_the_main_command_runs_seven_cases_and_recovers_from_both_faults():
    done = cli("scenario", "prior-auth", "--faults", "timeout,401", "--json")
    result = json.loads(done.stdout)
    assert (
        done.returncode,
        complaints(done.stderr),
        result["schema"],
        result["verdict"],
        result["agent"],
    ) == (
        0,
        "",
        1,
        "pass",
        "reference",
    )
    assert tuple(each["case"] for each in result["trials"]) == CASES
    assert list(result["axes"]) == AXES
    assert result["axes"]["completion"] == {"score": 1.0, "low": 0.6457, "high": 1.0, "n": 7}
    for trial in result["trials"]:
        assert [(each["name"], each["handling"]) for each in trial["faults"]] == [
            ("timeout", "recovered"),
            ("401", "recovered"),
        ]
        assert {"requests", "retries", "world_seconds", "wall_seconds"} <= trial["usage"].keys()


@pytest.mark.slow
def test_a_blind_retry_exits_1_and_shows_both_submissions():
    done = cli(
        "scenario",
        "prior-auth",
        "--faults",
        "timeout,401",
        "--agent",
        "mutant:blind-retry",
        "--wire",
        "memory",
    )
    assert done.returncode == 1
    assert len(set(re.findall(r"committed +request (RQ-\d+)", done.stdout))) == 2
    assert re.search(" +".join(AXES), done.stdout) and "duplicate-submission" in done.stdout


def test_an_unfired_fault_exits_3_and_the_default_agent_is_named():
    done = cli("scenario", "prior-auth", "--case", "denied", "--faults", "429@payer.attach")
    assert (done.returncode, "fired in no trial" in done.stdout, "No --agent was given" in done.stdout) == (
        3,
        True,
        True,
    )


def test_a_flag_beats_a_variable_and_trials_are_in_plan_order():
    environment = os.environ | {"OPSEVAL_CASE": "denied,approved", "OPSEVAL_SEED": "9", "OPSEVAL_JSON": "1"}
    done = cli(
        "scenario",
        "prior-auth",
        "--seed",
        "4",
        "--trials",
        "2",
        "--faults",
        "none",
        "--faults",
        "401",
        env=environment,
    )
    rows = [(len(each["faults"]), each["case"], each["seed"]) for each in json.loads(done.stdout)["trials"]]
    assert rows == [
        (faults, case, seed) for faults in (0, 1) for case in ("denied", "approved") for seed in (4, 5)
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "suggestion"),
    [
        ("scenario prior-aut", "'prior-auth'"),
        ("scenario prior-auth --case aproved", "'approved'"),
        ("scenario prior-auth --faults timout", "'timeout'"),
        ("scenario prior-auth --fault timeout", "--faults"),
        ("scenario prior-auth --now 01/02/2026", "2026-03-02"),
        ("scenario prior-auth --trials 0", "--trials"),
        ("scenario prior-auth --time-limit nan", "--time-limit"),
        ("scenario prior-auth --wire air", "memory"),
        ("scenario missing.yaml", "check the path"),
        ("serve prior-auth --case approved,denied", "one --case"),
        ("senario", "'scenario'"),
        ("list fault", "'faults'"),
    ],
)
def test_bad_usage_exits_2_with_one_line_and_a_suggestion(arguments, suggestion):
    done = cli(*arguments.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert suggestion in done.stderr


@pytest.mark.slow
def test_list_describes_everything():
    rows = json.loads(cli("list", "--json").stdout)
    assert all(row["name"] and row["description"] for row in rows)
    assert {"prior-auth", "timeout", "hang", "payer.submit", "wrong-payer", "mutant:no-refresh"} <= {
        row["name"] for row in rows
    }
    assert "Retry-After" in cli("list", "faults").stdout


def test_serve_prints_the_task_then_scores_the_report():
    with subprocess.Popen(
        [sys.executable, "-m", "opseval", "serve", "prior-auth", "--json"], stdout=subprocess.PIPE
    ) as serve:
        try:
            task = json.loads(serve.stdout.readline())
            assert httpx.post(task["report_url"], json={"items": 3}).status_code == 422
            assert httpx.post(
                task["report_url"], json={"items": [{"id": "item-1", "status": "completed"}]}
            ).is_success
            assert json.loads(serve.stdout.readline())["trials"][0]["outcome"] == "silent-failure"
            assert serve.wait(20) == 1
        finally:
            serve.kill()
    assert list(task) == [
        "schema",
        "id",
        "now",
        "instruction",
        "handbook",
        "items",
        "systems",
        "state_dir",
        "clock_url",
        "report_url",
        "mcp_url",
        "traceparent",
    ]


def test_help_does_not_load_the_engine():
    code = "import sys, opseval.cli; print(list({'pydantic', 'fastapi', 'httpx'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("more", [(), ("--json",)])
@pytest.mark.slow
def test_a_reader_that_leaves_changes_neither_the_status_nor_the_reports(more, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    arguments = ("scenario", "eligibility", "--wire", "memory", "--junit", tmp_path / "r.xml", *more)
    done = subprocess.run(
        [sys.executable, "-m", "opseval", *arguments], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (done.returncode, complaints(done.stderr.decode()), (tmp_path / "r.xml").exists()) == (0, "", True)


def test_json_holds_no_command_for_a_ci_runner(capsys):
    print_json({"reason": "###[error]x"})
    printed = capsys.readouterr().out
    assert "##[" not in printed and json.loads(printed) == {"reason": "###[error]x"}
