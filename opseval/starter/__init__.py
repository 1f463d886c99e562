"""Writes a project that passes as it stands."""

import json
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from opseval.core import files
from opseval.core.errors import UsageError
from opseval.starter.schemas import schemas

TEMPLATES = Path(__file__).with_name("project")


def write_project(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Writes the project's files, and yields each path with whether it was written.

    No file is replaced but the schemas, which are opseval's own.
    """
    examples = files.shipped("examples")
    agent = (examples / "api_agent.py").read_text("utf-8")
    contents = {
        **{each.relative_to(TEMPLATES): each.read_text("utf-8") for each in sorted(TEMPLATES.rglob("*.*ml"))},
        Path("example_agent.py"): agent.replace("examples/api_", "example_"),
        Path(".github/workflows/opseval.yml"): _workflow((examples / "gate.yml").read_text("utf-8")),
    }
    generated = {
        Path(f"schemas/opseval-{kind}.json"): json.dumps(each, indent=1) + "\n"
        for kind, each in schemas().items()
    }
    for name, text in (contents | generated).items():
        path = folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            is_due = name in generated or not (path.exists() or path.is_symlink())
            if is_due:
                path.write_text(text, "utf-8")
        except OSError as error:
            raise UsageError(f"can't write {path}: {error.strerror}") from None
        yield path, is_due


def _workflow(text: str) -> str:
    """Returns the CI workflow. It installs opseval from where this copy came, if that was git."""
    origin = json.loads(metadata.distribution("opseval-health").read_text("direct_url.json") or "{}")
    if commit := origin.get("vcs_info", {}).get("commit_id"):
        text = text.replace("https://github.com/YOUR-ORG/opseval.git", json.dumps(origin["url"]))
        text = text.replace("COMMIT-OR-TAG", json.dumps(commit))
    return text.replace("GATE_SCOREBOARD: release", "GATE_SCOREBOARD: smoke")
