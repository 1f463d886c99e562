"""A store in a folder that can't be written, as a CI artifact is."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.reports.runs import gate


@pytest.mark.parametrize("was_killed", [False, True])
@pytest.mark.slow
def test_a_read_only_store_opens_with_all_its_trials(program, was_killed):
    finished = gate("reference", "approved", ["none"], where="live/runs.db")
    if not was_killed:
        finished.store.close()  # which folds SQLite's log into the one file
    folder = shutil.copytree("live", Path("artifact ?#"))
    assert (folder / "runs.db-wal").exists() == was_killed
    for each in (*folder.iterdir(), folder):
        each.chmod(0o555)
    without_roots_powers = [] if os.geteuid() else [program("setpriv"), "--bounding-set=-dac_override"]
    command = [
        *without_roots_powers,
        sys.executable,
        "-m",
        "opseval",
        "show",
        "last",
        "--store",
        folder / "runs.db",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    folder.chmod(0o755)
    assert (done.stderr, done.stdout.splitlines()[-1]) == ("", "PASS  1 of 1 trial passed.")
