"""A project, a store and a script, each made with a released opseval. They are never made again."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from opseval.runs.replay import find_original
from opseval.runs.stored import load_run, rescore
from opseval.store.store import Store
from tests.harness import cli
from tests.store.tools import plain_text

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))
VERDICTS = {
    "eligibility": "pass",
    "claim-status": "pass",
    "registration": "pass",
    "referrals": "fail",
    "medagentbench": "pass",
    "our-auth": "fail",
    "smoke": "pass",
}


@pytest.fixture(params=FOLDERS, ids=lambda path: path.name, autouse=True)
def _in_its_project(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "project"))


def checks_in(run):
    return [(each.verdict, {finding.check for finding in each.findings}) for each in run.result.trials]


def test_every_workflows_run_opens_and_is_scored_again_alike():
    store = Store("runs.db")
    runs = [load_run(store, each.run) for each in store.listed()]
    assert {each.result.name: each.result.verdict for each in runs} == VERDICTS
    for run in runs:
        assert checks_in(rescore(run)) == checks_in(run)


def test_each_stored_scenario_is_still_the_same_version():
    for listed in Store("runs.db").listed():
        trial = load_run(Store("runs.db"), listed.run).result.trials[0]
        assert find_original(trial.id, "runs.db").notes == ()


def test_the_store_names_no_machine():
    assert not [each for each in ("/tmp/", "/home/", "site-packages") if each in plain_text("runs.db")]


@pytest.mark.slow
def test_the_project_passes_its_gate_with_its_own_agent_against_the_stored_baseline():
    assert cli("check", "opseval.toml", "scenarios", "scoreboards").returncode == 0
    ran = cli("gate", "--case", "approved", "--store", "runs.db", "--baseline", "last", "--json")
    comparison = json.loads(ran.stdout)["comparison"]
    assert (ran.returncode, comparison["pairs"], comparison["broke"]) == (0, 2, [])


def test_the_script_prints_what_it_did():
    ran = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
    assert ran.stdout == "True False fail 1\n['duplicate-submission'] True\nrefused True\n"
