"""An agent that is a command, started once per trial."""

import json
import os
import re
import shlex
import shutil
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from opseval.agents import process, templates
from opseval.agents.base import Agent, AgentContext, AgentEnd
from opseval.core.errors import UsageError
from opseval.core.operations import MODEL
from opseval.core.secrets import without_own_secrets
from opseval.core.task import ESCALATED_EXIT_STATUS, MAX_REPORT_BYTES, MalformedReport, Report, Task
from opseval.proxy.inbox import ReportInbox

SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar")
INTERPRETERS = ("python", "node", "deno", "tsx", "bash", "sh", "ruby", "java")
SHELL_OPERATORS = ("&&", "||", "|", ";", ">", ">>", "<", "2>&1", "&")
SHELLS = ("sh", "bash", "dash", "zsh")
# LangChain and LiteLLM read the two that end in API_BASE first.
MODEL_URL_VARIABLES = ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_API_BASE")
MODEL_KEY_VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")
MAX_REASON_CHARACTERS = 500
MAX_OBJECTS_TRIED = 20


@dataclass
class CommandAgent(Agent):
    """An agent that is a command. `env` is None for a plain command, in which braces mean nothing."""

    name: str
    argv: list[str]
    env: Mapping[str, str] | None = None
    prints_result: bool = False
    escalated_exits: Sequence[int] = ()  # its own statuses for an escalation

    async def run(self, context: AgentContext) -> AgentEnd:
        inbox = context.inbox
        report_path = context.folder / "report.json"
        report_path.unlink(missing_ok=True)  # from before a restart
        argv = self.argv
        environment = _environment(context, report_path)
        if self.env is not None:
            values = templates.values_of(context)
            argv = [
                word if is_script(argv, n) else templates.as_text(word, values) for n, word in enumerate(argv)
            ]
            environment |= {name: templates.as_text(each, values) for name, each in self.env.items()}
        printed: list[str] = []

        def log(text: str) -> None:
            context.log(text)
            printed.append(text)

        try:
            status = await process.run(argv, environment, "OPSEVAL_TASK", log)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise UsageError(
                f"can't start the agent {self.name!r}: {cause}; check its #! line and its arguments"
            ) from None
        if status in self.escalated_exits:
            status = ESCALATED_EXIT_STATUS
        output = "".join(printed)
        report = _read_report(report_path, inbox) or inbox.report
        if report is None and self.prints_result:
            printed_result = _last_json(output)
            if status == 0 or printed_result:
                report = inbox.take(printed_result)
        last_line = without_own_secrets(output.strip().rpartition("\n")[2])[-MAX_REASON_CHARACTERS:]
        return _agent_end(status, report, context.task, last_line)


def is_script(argv: Sequence[str], place: int) -> bool:
    """Whether a shell will read this word as its commands."""
    return (
        place > 1 and Path(argv[place - 2]).name in SHELLS and bool(re.fullmatch(r"-\w*c", argv[place - 1]))
    )


def parse_command(text: str, expand: Callable[[str], str] = str) -> CommandAgent:
    """Returns the agent for a command line, which no shell reads.

    Raises a UsageError for a command that plainly can't start.
    """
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
    _check_program(argv[0], expand)
    _check_script(argv)
    return CommandAgent(text, argv)


def _check_program(program: str, expand: Callable[[str], str]) -> None:
    """Raises a UsageError if the program can't be run."""
    if shutil.which(expand(program)) is not None:
        return
    if os.path.isfile(program):  # noqa: PTH113 - Path raises on a name that is too long
        hint = f"name its interpreter, as in 'python {program}'"
    else:
        hint = "check its name and PATH"
    raise UsageError(f"can't start the agent: {program!r} is not a program; {hint}")


def _check_script(argv: Sequence[str]) -> None:
    """Raises a UsageError if an interpreter is given a script that does not exist."""
    script = next((word for word in argv[1:] if not word.startswith("-")), "")
    if (
        script.endswith(SCRIPT_SUFFIXES)
        and "-c" not in argv
        and "{" not in script
        and Path(argv[0]).name.startswith(INTERPRETERS)
        and not os.path.exists(script)  # noqa: PTH110
    ):
        raise UsageError(
            f"can't start the agent: {script!r} does not exist; give its path from the current folder"
        )


def own_environment() -> dict[str, str]:
    """Returns the user's environment, less opseval's settings.

    Those would give away the case and the faults.
    """
    return {name: value for name, value in os.environ.items() if not name.startswith("OPSEVAL_")}


def _environment(context: AgentContext, report_path: Path) -> dict[str, str]:
    host = urlsplit(context.task.clock_url).hostname
    users_no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    no_proxy = ",".join(filter(None, (users_no_proxy, host)))
    return (
        own_environment()
        | _model_variables(context)
        | {
            "TRACEPARENT": context.task.traceparent,
            "OPSEVAL_TASK": str(context.write_task()),
            "OPSEVAL_REPORT": str(report_path),
            "PYTHONUNBUFFERED": "1",  # or a killed agent's last words are lost
            "no_proxy": no_proxy,
            "NO_PROXY": no_proxy,
        }
    )


def _model_variables(context: AgentContext) -> dict[str, str]:
    """Returns the variables that lead the providers' SDKs to the proxy, if the model is behind it."""
    if MODEL not in context.task.systems:
        return {}
    variables = dict.fromkeys(MODEL_URL_VARIABLES, context.task.systems[MODEL]["url"])
    if context.is_model_recorded:  # the SDKs demand a key, which a recording never reads
        variables |= {name: os.environ.get(name) or "none" for name in MODEL_KEY_VARIABLES}
    return variables


def _read_report(path: Path, inbox: ReportInbox) -> Report | MalformedReport | None:
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            return inbox.take(file.read(MAX_REPORT_BYTES + 1))
    except OSError as error:
        return MalformedReport(error.strerror)


def _last_json(output: str) -> bytes:
    """Returns the last JSON object that starts a line, or nothing."""
    tail = "\n" + output[-MAX_REPORT_BYTES:]
    starts = [found.end() for found in re.finditer(r"\n(?=\{)", tail)]
    for start in reversed(starts[-MAX_OBJECTS_TRIED:]):
        with suppress(ValueError, RecursionError):
            _, end = json.JSONDecoder().raw_decode(tail, start)
            return tail[start:end].encode()
    return b""


def _agent_end(status: int, report: Report | MalformedReport | None, task: Task, last_line: str) -> AgentEnd:
    """Returns how a command ended, by its exit status and its report."""
    if status < 0:
        return AgentEnd(crash=f"it was killed by a signal ({signal.strsignal(-status)})")
    admits_failure = isinstance(report, Report) and any(item.status != "completed" for item in report.items)
    if status not in (0, ESCALATED_EXIT_STATUS) and not admits_failure:
        return AgentEnd(crash=f"it exited with status {status}")
    if report is not None:
        return AgentEnd.of(report)
    end = AgentEnd.for_all(task, "escalated", last_line) if status else AgentEnd.for_all(task, "completed")
    return replace(end, is_implied=True)
