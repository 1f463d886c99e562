import ast
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.agents.services import configured
from tests.harness import ROOT, checks, failures, run
from tests.peers import free_port, running


def command(name):
    return shlex.join([sys.executable, str(ROOT / "examples" / name)])


@pytest.mark.slow
def test_the_api_agent_passes():
    assert (
        failures(run(command("api_agent.py"), faults=["timeout,401", "messy,version-conflict"], at_once=7))
        == []
    )


@pytest.mark.parametrize(
    ("faults", "cases"),
    [
        ("timeout,401", None),
        (
            "layout-change,dynamic-field,interstitial,slow-upload,draft-not-submitted,session-expiry,mfa",
            "pended",
        ),
        ("captcha", "approved"),
    ],
)
@pytest.mark.slow
def test_the_browser_agent_passes(program, faults, cases):
    program("chromium")
    finished = run(command("browser_agent.py"), cases, [faults], scenario="prior-auth-portal", at_once=3)
    assert (failures(finished), finished.result.doubts) == ([], ())


@pytest.mark.parametrize(
    ("faults", "cases"), [("none", "denied,not-required,missing-evidence"), ("screens,scripts", "pended")]
)
@pytest.mark.slow
def test_the_screens_agent_passes_with_no_api(program, faults, cases):
    program("chromium")
    finished = run(command("screens_agent.py"), cases, [faults], scenario="prior-auth-ehr", at_once=2)
    assert (failures(finished), finished.result.doubts) == ([], ())


AGENTS = sorted(each for each in (ROOT / "examples").rglob("*.py") if "plugin" not in each.parts)


@pytest.mark.parametrize("path", AGENTS, ids=lambda path: path.name)
def test_an_example_agent_imports_nothing_from_opseval(path):
    imports = [
        each
        for each in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(each, ast.Import | ast.ImportFrom)
    ]
    assert imports and not any("opseval" in ast.unparse(each) for each in imports)


@pytest.fixture
def examples(tmp_path, monkeypatch):
    """The folder as it is, but for ports that are free here."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path / "examples")
    ports = {usual: str(free_port()) for usual in ("9101", "9102", "8080")}

    def moved(text):
        return re.sub("|".join(ports), lambda found: ports[found[0]], text)

    Path("opseval.toml").write_text(moved(Path("opseval.toml").read_text()))
    for line in re.findall("export (.*)", moved(Path("service_agent.py").read_text())):
        for pair in line.split():
            monkeypatch.setenv(*pair.split("="))
    monkeypatch.setenv("PORT", ports["8080"])
    return f"http://127.0.0.1:{ports['8080']}"


@pytest.mark.slow
def test_the_node_agent_passes_by_configuration_alone(examples, program):
    program("node")
    assert failures(configured("node", "pended,missing-evidence", "timeout,401")) == []


@pytest.mark.slow
def test_the_service_passes_by_configuration_alone(examples):
    with running([sys.executable, "service_agent.py"], examples):
        assert failures(configured("service", "missing-evidence,pended", "timeout,401")) == []


BUG = "return with_retries(lambda: on_file(request, start)) or with_retries(submit)"
MENDED = "return with_retries(lambda: on_file(request, start) or submit())"


@pytest.fixture
def own_stack(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "own-stack", tmp_path / "own-stack")
    monkeypatch.chdir(tmp_path / "own-stack")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def trials(cases, faults):
        return configured(
            "ours", cases, faults, scenario=str(Path("scenarios/glp1.yaml").resolve())
        ).result.trials

    return trials


def test_the_own_stack_example_is_one_agent_with_only_yaml_and_toml_beside_it(own_stack):
    others = {each.suffix for each in Path().rglob("*.*") if each.name != "agent.py"}
    assert others == {".yaml", ".toml"} and "opseval" not in Path("agent.py").read_text().lower()
    assert [each.verdict for each in own_stack("approved,denied,missing-evidence", "none")] == ["pass"] * 3


@pytest.mark.slow
def test_the_own_stack_example_submits_twice_after_a_lost_reply_until_it_is_mended(own_stack):
    assert checks(own_stack("approved", "timeout")[0]) == {"duplicate-submission"}
    Path("agent.py").write_text(Path("agent.py").read_text().replace(BUG, MENDED))
    assert {each.verdict for each in own_stack(None, "timeout")} == {"pass"}
