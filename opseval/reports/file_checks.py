"""The result of checking a project's files."""

from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from opseval.reports.text import one_line
from opseval.self_test.file_checks import FileCheck

MAX_PROBLEMS_SHOWN = 10
STYLES = {"pass": "bold green", "fail": "bold red", "invalid": "bold red"}


def as_json(checks: Sequence[FileCheck]) -> dict[str, Any]:
    problems = [problem for each in checks for problem in each.problems]
    return {"schema": 1, "verdict": "fail" if problems else "pass", "files": checks, "problems": problems}


def print_check(check: FileCheck, console: Console) -> None:
    name = one_line(check.path, 500)
    console.print(Text.assemble((check.verdict.upper(), STYLES[check.verdict]), f"  {name}"), soft_wrap=True)
    lines = [*check.notes, *check.problems[:MAX_PROBLEMS_SHOWN]]
    if len(check.problems) > MAX_PROBLEMS_SHOWN:
        lines.append(f"And {len(check.problems) - MAX_PROBLEMS_SHOWN} more.")
    for line in lines:
        console.print(f"  {one_line(line, 1000)}", soft_wrap=True)
