"""A plug-in from outside opseval works in every verb and report, with no help from the health plug-in."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from opseval import plugin
from tests.harness import ROOT, cli

EXAMPLE = ROOT / "examples/plugin"
NAIVE = ("scenario", "refill", "--faults", "pharmacy-busy", "--agent", "naive")
BOARD = "scenarios: [{name: refill, faults: [pharmacy-busy, 500@pharmacy.read], trials: 2}]"


@pytest.fixture
def named(project):
    """The example as a project's own module."""
    shutil.copytree(EXAMPLE / "opseval_pharmacy", "opseval_pharmacy")
    project("opseval.toml", 'plugins = ["opseval_pharmacy"]')
    project("scoreboards/refills.yaml", BOARD)


def test_the_public_names_are_these():
    assert sorted(plugin.__all__) == [
        *("AgentInputs", "Call", "Case", "Change", "Check", "CheckFailure", "Effect", "EffectContext"),
        *("EffectResult", "Handled", "Item", "ItemKey", "ItemRecord", "NotJudged", "Plugin", "Reply"),
        *("Request", "System", "Workflow", "World"),
    ]
    assert all(getattr(plugin, name) for name in plugin.__all__)


def test_the_example_is_short_and_imports_only_the_public_module():
    files = [each for each in EXAMPLE.rglob("*.*") if each.suffix in (".py", ".md", ".yaml", ".toml")]
    assert sum(len(each.read_text().splitlines()) for each in files) < 200
    tree = ast.parse((EXAMPLE / "opseval_pharmacy/__init__.py").read_text())
    imports = (each for each in ast.walk(tree) if isinstance(each, ast.Import | ast.ImportFrom))
    modules = {getattr(each, "module", None) or each.names[0].name for each in imports}
    others = {each for each in modules if each.partition(".")[0] not in sys.stdlib_module_names}
    assert others == {"opseval.plugin"}


@pytest.mark.slow
def test_once_installed_it_runs_through_scenario_gate_and_soak_into_the_reports(project, tmp_path):
    site = tmp_path / "site"
    install = ("install", "--quiet", "--no-index", "--no-build-isolation", "--target", site, EXAMPLE)
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    env = os.environ | {"PYTHONPATH": os.pathsep.join((str(site), str(ROOT)))}
    project("scoreboards/refills.yaml", BOARD)
    reports = ("--html", "r.html", "--junit", "r.xml", "--markdown", "r.md")
    soak = ("soak", "refills", "--workers", 2, "--trials", 12, "--seed", 1)
    for verb in (("scenario", "refill", "--faults", "pharmacy-busy"), ("gate", "refills"), soak):
        assert cli(*verb, env=env).returncode == 0
        failed = cli(*verb, "--agent", "naive", *reports, env=env)
        assert failed.returncode == 1
        for text in (failed.stdout, *(Path(name).read_text() for name in reports[1::2])):
            assert "duplicate-refill" in text


@pytest.mark.slow
def test_workers_load_the_plugins_that_a_project_names(named):
    ran = cli("gate", "refills", "--workers", 2, "--agent", "naive", "--json")
    assert [each["check"] for each in json.loads(ran.stdout)["failures"]] == ["duplicate-refill"]
    assert cli("check", "opseval_pharmacy").returncode == 0
    listed = {each["name"] for each in json.loads(cli("list", "--json").stdout)}
    assert {"refill", "pharmacy-busy", "busy", "pharmacy.refill", "duplicate-refill"} <= listed


@pytest.mark.slow
def test_a_run_shows_without_its_plugin_and_is_scored_again_only_with_it(named):
    (trial,) = json.loads(cli(*NAIVE, "--json").stdout)["trials"]
    assert json.loads(cli("show", "last", "--rescore", "--json").stdout)["trials"] == [trial]
    Path("opseval.toml").unlink()
    assert "pharmacy.refilled: prescription e" in cli("show", trial["id"]).stdout
    refused = cli("show", "last", "--rescore")
    assert (refused.returncode, "needs the plug-in" in refused.stderr) == (2, True)


@pytest.mark.slow
def test_the_engine_runs_a_plugin_with_no_health_in_it(named, tmp_path):
    ignored = shutil.ignore_patterns("health", "benchmarks")
    shutil.copytree(ROOT / "opseval", tmp_path / "bare/opseval", ignore=ignored)
    shutil.copytree(ROOT / "proxies", tmp_path / "bare/proxies")
    ran = cli(*NAIVE, "--html", "r.html", env=os.environ | {"PYTHONPATH": str(tmp_path / "bare")})
    assert (ran.returncode, "duplicate-refill" in ran.stdout) == (1, True)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import no_such_module", "can't load the plug-in ours: ModuleNotFoundError"),
        ("PLUGIN = 1", "needs `PLUGIN = opseval.plugin.Plugin"),
        (
            "from opseval.plugin import Effect, Plugin\nPLUGIN = Plugin(effects={'hang': Effect})",
            "two plug-ins have the effect 'hang'",
        ),
    ],
)
@pytest.mark.slow
def test_a_broken_plugin_is_refused_with_its_cause(project, source, message):
    project("ours.py", source)
    project("opseval.toml", 'plugins = ["ours"]')
    ran = cli("list", "effects")
    assert (ran.returncode, message in ran.stderr) == (2, True)
