"""What opseval tells any user about itself, and the notes that explain it."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ruamel.yaml import YAML

ROOT = Path(__file__).resolve().parents[2]
NOTES = Path(__file__).parent / "notes"

Schema = dict[str, Any]


def run_opseval(folder: str, *arguments: str) -> str:
    """Return what a command prints."""
    command = [sys.executable, "-m", "opseval", *arguments]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


@cache
def listing() -> list[dict[str, str]]:
    """Return what `opseval list --json` prints in an empty folder, where all that it finds is built in."""
    with TemporaryDirectory() as folder:
        return list(json.loads(run_opseval(folder, "list", "--json")))


def descriptions(kind: str) -> dict[str, str]:
    """Return the description of each thing of one kind, sorted by name."""
    return dict(sorted((each["name"], each["description"]) for each in listing() if each["kind"] == kind))


@cache
def schemas() -> dict[str, Schema]:
    """Return the JSON Schemas that `opseval init` writes, by kind of file."""
    with TemporaryDirectory() as folder:
        run_opseval(folder, "init")
        paths = Path(folder, "schemas").glob("opseval-*.json")
        return {path.stem.removeprefix("opseval-"): json.loads(path.read_text("utf-8")) for path in paths}


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the map that a YAML file holds."""
    return dict(YAML(typ="safe").load(path))


def require_same_names(path: Path, explained: set[str], actual: set[str]) -> None:
    """Raise an error unless a file of notes explains just what opseval has."""
    if missing := actual - explained:
        raise ValueError(f"{path}: add a note for {', '.join(sorted(missing))}")
    if gone := explained - actual:
        raise ValueError(f"{path}: opseval has no {', '.join(sorted(gone))}; remove the note")
