import os
import subprocess
import sys

import pytest

from tests.harness import ROOT


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_an_installed_copy_runs_from_an_empty_folder(source, tmp_path, program):
    if source == "wheel":
        python("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)  # builds the wheel from the sdist
        (package,) = tmp_path.glob("*.whl")
    elif program("git") and (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    site, empty = tmp_path / "site", tmp_path / "empty"
    empty.mkdir()
    python(
        "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--target", site, package
    )
    there = {"cwd": empty, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert python("-c", "import opseval; print(opseval.__file__)", **there).startswith(str(site))
    command = (
        "scenario",
        "prior-auth",
        "--faults",
        "timeout,401",
        "--wire",
        "memory",
        "--proxy",
        "epic-like",
    )
    assert "7 of 7 trials passed" in python(site / "bin" / "opseval", *command, **there)
    assert "wrote  example_agent.py" in python(site / "bin" / "opseval", "init", **there)
