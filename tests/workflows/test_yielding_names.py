"""A project that already uses the name of a newer built-in thing keeps its own."""

import json
import shutil

import pytest

from tests.harness import ROOT, cli

MEMORY = ("--wire", "memory")


@pytest.mark.slow
def test_a_projects_own_system_called_fax_is_the_one_that_its_scenario_gets(project):
    project("systems/fax.yaml", (ROOT / "systems/sample-api.yaml").read_text())
    project("scenarios/ours.yaml", "extends: prior-auth\nsystems: [fhir, fax]")
    assert cli("scenario", "ours", "--case", "approved", *MEMORY).returncode == 0
    assert cli("scenario", "referral", "--case", "booked", *MEMORY).returncode == 0


@pytest.mark.slow
def test_a_plugin_keeps_the_names_of_its_workflow_and_its_files(project, tmp_path):
    folder = shutil.copytree(ROOT / "examples/plugin/opseval_pharmacy", tmp_path / "opseval_pharmacy")
    source = folder / "__init__.py"
    source.write_text(source.read_text().replace('name = "refill"', 'name = "referral"'))
    scenario = (folder / "scenarios/refill.yaml").rename(folder / "scenarios/referral.yaml")
    scenario.write_text(scenario.read_text().replace("workflow: refill", "workflow: referral"))
    (folder / "faults/pharmacy-busy.yaml").rename(folder / "faults/slot-taken.yaml")
    project("opseval.toml", 'plugins = ["opseval_pharmacy"]')
    failed = cli("scenario", "referral", "--faults", "slot-taken", "--agent", "naive", *MEMORY)
    assert (failed.returncode, "duplicate-refill" in failed.stdout) == (1, True)
    assert cli("list", "scenarios").returncode == 0


@pytest.mark.slow
def test_the_nightly_scoreboard_keeps_its_own_scenarios(project):
    project("scenarios/referral.yaml", "extends: prior-auth")
    gate = cli("gate", "nightly", "--case", "booked", "--trials", 1, "--faults", "none", "--json", *MEMORY)
    assert [(each["case"], each["verdict"]) for each in json.loads(gate.stdout)["trials"]] == [
        ("booked", "pass")
    ]
