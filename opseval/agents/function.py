"""An agent that is a Python callable from task to report, run in a child process."""

import asyncio
import os
import secrets
import sys
from pathlib import Path

from opseval.agents import process
from opseval.agents.command import CommandAgent
from opseval.core.errors import UsageError
from opseval.proxy.endpoint import TrafficLimitExceeded

IMPORT_SECONDS = 120


def parse_function(text: str) -> CommandAgent:
    """Returns the agent for `py:module:function`.

    It imports the function once, in a process of its own, so that a wrong name is no failed trial.
    """
    parts = text.split(":")
    if len(parts) != 3 or not all(parts):
        raise UsageError(f"can't read the agent {text!r}; write it as py:module:function")
    # -P keeps this folder's modules from shadowing the user's.
    argv = [sys.executable, "-P", str(Path(__file__).with_name("child.py")), *parts[1:]]
    if problem := asyncio.run(_import_problem([*argv, "check"])):
        raise UsageError(f"can't start the agent {text!r}: {problem}; it must import from the current folder")
    return CommandAgent(text, argv)


async def _import_problem(argv: list[str]) -> str | None:
    """Returns why the function can't be imported, or None if it can."""
    output: list[str] = []
    environment = os.environ | {"OPSEVAL_IMPORT": secrets.token_hex()}
    try:
        async with asyncio.timeout(IMPORT_SECONDS):
            status = await process.run(argv, environment, "OPSEVAL_IMPORT", output.append)
    except (TimeoutError, TrafficLimitExceeded):
        return "importing it does not end"
    if status == 0:
        return None
    last_line = "".join(output).strip().rpartition("\n")[2]
    return last_line[:300] or f"exit status {status}"
