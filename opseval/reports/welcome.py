"""What `opseval serve` shows a person: the URLs and logins of the world that it holds open."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.live import Live

from opseval.core.accounts import totp_for
from opseval.core.task import Task

NOT_FOR_PEOPLE = ("private_jwk",)


@contextmanager
def welcome(console: Console, task: Task, task_path: Path) -> Iterator[None]:
    """Prints the task, and shows the current verification codes while the block runs."""

    def section(title: str, rows: dict[str, str]) -> None:
        console.print(f"\n{title}", style="bold")
        for name, value in rows.items():
            console.print(f"  {name:<14} {value}", soft_wrap=True)

    console.print(task.instruction)
    section(
        "task",
        {item.id: item.focus or json.dumps(item.input, ensure_ascii=False) for item in task.items}
        | {"file": f"{task_path} (has the handbook)"},
    )
    for name, access in task.systems.items():
        section(name, {key: str(value) for key, value in access.items() if key not in NOT_FOR_PEOPLE})
    report = json.dumps({"items": [{"id": item.id, "status": "completed"} for item in task.items]})
    section("when you have finished", {"report": f"curl -d {shlex.quote(report)} {task.report_url}"})
    console.print("\nWaiting for the report. Ctrl-C stops without a score.", style="dim")
    secrets = {name: each["totp_secret"] for name, each in task.systems.items() if "totp_secret" in each}

    def code() -> str:
        lines = (
            f"The {name}'s verification code is now {totp_for(each).now()}." for name, each in secrets.items()
        )
        return "\n".join(lines)

    if console.is_terminal:
        with Live(get_renderable=code, console=console, refresh_per_second=1, transient=True):
            yield
    else:
        console.print(code())
        yield
    console.print()
