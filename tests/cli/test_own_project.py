import json
import tomllib
from pathlib import Path

import jsonschema
import pytest

from opseval.core import files
from opseval.self_test.file_checks import check_file
from opseval.starter.schemas import schemas
from tests.harness import NOW, ROOT, cli
from tests.health.workflows.referrals import write_project


def checked(path):
    return check_file(path, NOW, lambda _: None)


@pytest.mark.slow
def test_the_starter_project_passes_as_it_stands_and_is_never_overwritten():
    assert cli("init").returncode == 0
    check, gate = cli("check", ".", "--json"), cli("gate", "--json")
    assert (check.returncode, len(json.loads(check.stdout)["files"])) == (0, 4), check.stdout
    assert (gate.returncode, json.loads(gate.stdout)["agent"]) == (0, "example"), gate.stdout
    assert "opseval gate" in str(files.read(Path(".github/workflows/opseval.yml")))
    Path("example_agent.py").write_text("# mine")
    assert "kept   example_agent.py" in cli("init").stdout
    assert Path("example_agent.py").read_text() == "# mine"


def test_every_file_is_reported_and_an_invalid_one_has_its_line(project):
    project("scenarios/a.yaml", "extends: prior-auth\nbudgets:\n  reqests: 3\n")
    project("scoreboards/b.yaml", "scenarios: [prior-auth]\n")
    project("other.toml", "trails = 3\n")
    done = cli("check", ".", "other.toml")
    assert done.returncode == 2
    assert "scenarios/a.yaml:3: budgets.reqests: unknown key" in done.stderr
    assert "other.toml:1: trails: unknown key; did you mean 'trials'?" in done.stderr
    assert "It plans 7 trials" in done.stdout


def test_a_scenario_that_the_reference_cannot_finish_fails_its_proof(project):
    question = "{id: shoe_size, text: Shoe size, type: number}"
    policy = f"{{questions: [{question}], criteria: []}}"
    result = checked(
        project("odd.yaml", f"extends: prior-auth\ncases: approved\nsettings: {{policy: {policy}}}")
    )
    assert result.verdict != "pass"
    assert result.problems


def test_a_rule_that_the_reference_does_not_know_is_no_failure(project):
    rule = "{axis: completion, rule: Tell the patient., fhirpath: '%written.ofType(Communication).exists()'}"
    result = checked(project("told.yaml", f"extends: prior-auth\ncases: approved\nchecks: {{told: {rule}}}"))
    assert result.verdict == "pass"
    assert "rules that it doesn't know: told" in result.notes[-1]


def test_a_new_job_is_said_not_to_be_proved_solvable(project):
    result = checked(write_project(project))
    assert result.verdict == "pass"
    assert "Not proved solvable" in result.notes[-1]


@pytest.mark.slow
def test_a_witness_that_the_fault_does_not_catch_fails_the_proof(project):
    fault = (
        "description: x\ninjections: [{operation: chart.read, effect: reply}]\nwitness: {mutant: blind-retry}"
    )
    result = checked(project("mild.yaml", fault))
    assert result.verdict == "fail"
    assert "it must fail, and passed" in result.problems[0]


@pytest.mark.parametrize("kind", files.FOLDERS)
def test_the_schemas_take_every_shipped_file_and_no_unknown_key(kind):
    validator = jsonschema.Draft202012Validator(schemas()[kind])
    validator.check_schema(validator.schema)
    starters = files.named(ROOT / "opseval/starter/project" / files.FOLDERS[kind])
    for path in (*files.built_in(kind).values(), *starters.values()):
        validator.validate(files.read(path))
    assert not validator.is_valid({"descripton": "misspelt"})


def test_the_schemas_reach_into_settings_cases_and_agents():
    scenario, config = (jsonschema.Draft202012Validator(schemas()[each]) for each in ("scenario", "config"))
    assert not scenario.is_valid({"settings": {"duplicates": "ignore"}})
    assert not scenario.is_valid({"cases": {"heavy": {"wieght_kg": 140}}})
    config.validate(tomllib.loads((ROOT / "examples/opseval.toml").read_text()))
    assert not config.is_valid({"agents": {"ours": {"comand": "x"}}})


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("fault", {"injections": [{"effect": "hang", "operation": ["payer.sumbit"]}]}),
        ("config", {"listen": {"ports": {"fhri": 9000}}}),
        ("config", {"agents": {"ours": {"credentials": {"phone": {"password": "x"}}}}}),
    ],
)
def test_the_schemas_know_the_names_of_operations_and_systems(kind, content):
    assert not jsonschema.Draft202012Validator(schemas()[kind]).is_valid(content)
