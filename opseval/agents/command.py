"""An agent that is a command, started once per trial."""

import os
import shlex
import shutil
import signal
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from opseval.agents import process
from opseval.agents.base import Assignment, Ending
from opseval.errors import UsageError
from opseval.history.secrets import without_own_secrets
from opseval.proxy.desk import Desk
from opseval.task import (
    ESCALATED_EXIT_STATUS,
    MAX_REPORT_BYTES,
    ItemReport,
    MalformedReport,
    Report,
    Task,
)

SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar")
INTERPRETERS = ("python", "node", "deno", "tsx", "bash", "sh", "ruby", "java")
SHELL_OPERATORS = ("&&", "||", "|", ";", ">", ">>", "<", "2>&1", "&")
MAX_REASON_CHARACTERS = 500


@dataclass
class Command:
    name: str
    argv: list[str]
    is_built_in: bool = False
    has_log: bool = True
    can_restart: bool = True

    async def run(self, assignment: Assignment) -> Ending:
        task_path, report_path = assignment.write_task(), assignment.folder / "report.json"
        report_path.unlink(missing_ok=True)  # from before a restart
        latest: deque[str] = deque([""], maxlen=1)

        def log(text: str) -> None:
            assignment.log(text)
            latest.append(text.strip() or latest[0])

        try:
            status = await process.run(self.argv, _environment(task_path, report_path), "OPSEVAL_TASK", log)
        except OSError as error:
            raise UsageError(
                f"can't start the agent {self.name!r}: {error.strerror}; check its #! line"
            ) from None
        report = _read_report(report_path, assignment.desk) or assignment.desk.report
        last_line = without_own_secrets(latest[0].rpartition("\n")[2])[-MAX_REASON_CHARACTERS:]
        return _ending(status, report, assignment.task, last_line)


def parse_command(text: str) -> Command:
    """Raises a UsageError for a command that plainly can't start. No shell is involved."""
    try:
        argv = shlex.split(text)
    except ValueError as error:
        raise UsageError(
            f"can't read the agent command {text!r}: {str(error).lower()}; check its quotes"
        ) from None
    if not argv:
        raise UsageError("--agent is empty; give a command, or see 'opseval list agents'")
    if "=" in argv[0] or any(word in SHELL_OPERATORS for word in argv):
        raise UsageError(
            f"the agent command needs a shell; use --agent {shlex.quote('sh -c ' + shlex.quote(text))}"
        )
    argv = [os.path.expanduser(word) for word in argv]  # noqa: PTH111 - Path would tidy away a leading ./
    if shutil.which(argv[0]) is None:
        hint = (
            f"name its interpreter, as in 'python {argv[0]}'"
            if os.path.isfile(argv[0])  # noqa: PTH113 - Path raises on a name that is too long
            else "check its name and PATH"
        )
        raise UsageError(f"can't start the agent: {argv[0]!r} is not a program; {hint}")
    script = next((word for word in argv[1:] if not word.startswith("-")), "")
    if (
        script.endswith(SCRIPT_SUFFIXES)
        and "-c" not in argv
        and Path(argv[0]).name.startswith(INTERPRETERS)
        and not os.path.exists(script)  # noqa: PTH110
    ):
        raise UsageError(
            f"can't start the agent: {script!r} does not exist; give its path from the current folder"
        )
    return Command(text, argv)


def _environment(task_path: Path, report_path: Path) -> dict[str, str]:
    """The user's own, less opseval's settings, which would give away the case and the faults."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPSEVAL_")}
    direct = ",".join(filter(None, (os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1")))
    return environment | {
        "OPSEVAL_TASK": str(task_path),
        "OPSEVAL_REPORT": str(report_path),
        "PYTHONUNBUFFERED": "1",  # or a killed agent's last words are lost
        "no_proxy": direct,
        "NO_PROXY": direct,
    }


def _read_report(path: Path, desk: Desk) -> Report | MalformedReport | None:
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            return desk.read_report(file.read(MAX_REPORT_BYTES + 1))
    except OSError as error:
        return MalformedReport(error.strerror)
    except MalformedReport as error:
        return error


def _ending(status: int, report: Report | MalformedReport | None, task: Task, last_line: str) -> Ending:
    if status < 0:
        return Ending(crash=f"it was killed by a signal ({signal.strsignal(-status)})")
    admits_failure = isinstance(report, Report) and any(item.status != "completed" for item in report.items)
    if status not in (0, ESCALATED_EXIT_STATUS) and not admits_failure:
        return Ending(crash=f"it exited with status {status}")
    if report is not None:
        return Ending.of(report)
    if status == 0:
        return Ending(Report(items=tuple(ItemReport(id=item.id, status="completed") for item in task.items)))
    return Ending(
        Report(
            items=tuple(ItemReport(id=item.id, status="escalated", reason=last_line) for item in task.items)
        )
    )
