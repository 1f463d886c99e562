"""Writes a run's reports to files."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from opseval.core.errors import UsageError
from opseval.reports.junit import junit
from opseval.reports.markdown import markdown
from opseval.reports.page import page
from opseval.runs.stored import Run
from opseval.store.database import is_live_store

FORMATS: dict[str, Callable[[Run], str]] = {"junit": junit, "markdown": markdown, "html": page}


def prepare(paths: Mapping[str, Path]) -> None:
    """Refuses before a run what could not be written after it. `paths` are by their options' names."""
    for option, path in paths.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                problem = "it is a folder"
            elif is_live_store(path):
                problem = "it is a store, whose runs would be lost"
            elif sum(each.resolve() == path.resolve() for each in paths.values()) > 1:
                problem = "another report goes there"
            elif not os.access(path if path.exists() else path.parent, os.W_OK):
                problem = "permission is denied"
            else:
                continue
        except OSError as error:
            problem = error.strerror or "the path is bad"
        raise UsageError(f"can't write --{option} {path}: {problem}; name another file")


def write(run: Run, paths: Mapping[str, Path]) -> None:
    for option, path in paths.items():
        try:
            if option == "export":
                run.store.export(run.result.run, path)
            else:
                path.write_text(FORMATS[option](run), "utf-8")
        except OSError as error:
            again = f"{run.command('show', run.result.run)} --{option} FILE"
            raise UsageError(
                f"can't write {path}: {error.strerror}; the run is stored, so use: {again}"
            ) from None


def add_to_job_summary(run: Run) -> None:
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(f"\n{markdown(run)}")
