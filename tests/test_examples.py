import ast
import shlex
import sys

import pytest

from tests.harness import ROOT, failures, run


def command(name):
    return shlex.join([sys.executable, str(ROOT / "examples" / name)])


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
def test_the_browser_agent_passes(program, faults, cases):
    program("chromium")
    finished = run(command("browser_agent.py"), cases, [faults], scenario="prior-auth-portal", at_once=3)
    assert (failures(finished), finished.result.doubts) == ([], ())


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_an_example_imports_nothing_from_opseval(path):
    imports = [
        each
        for each in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(each, ast.Import | ast.ImportFrom)
    ]
    assert imports and not any("opseval" in ast.unparse(each) for each in imports)
