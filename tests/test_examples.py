import ast
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.agents.services import configured
from tests.harness import ROOT, failures, run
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
