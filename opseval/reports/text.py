"""Keeps what an agent wrote from acting on a terminal, or on the CI runner that reads one."""

import json
import os
import re
import sys
from typing import Any

from pydantic_core import to_jsonable_python
from rich.console import Console

# C0 and C1 controls but the newline, the marks that reorder text, what XML forbids, and the first character
# of a GitHub Actions or Azure Pipelines command. One in mid-word counts, since a wrap may start a line there.
CONTROLS = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
    r"|(?<!\S):(?=:\w)|#(?=#(?:vso)?\[)"
    r"|:(?=:(?:error|warning|notice|debug|echo|(?:end)?group|(?:add|remove|save|set|stop)-\w+)[ :])",
    re.IGNORECASE,
)
PIPED_WIDTH = 120


def inert(text: str) -> str:
    """Returns a text with everything escaped that a terminal or a CI runner would act on."""
    return CONTROLS.sub(lambda found: _escaped(found[0]), text)


def _escaped(character: str) -> str:
    if character in ":#":
        return f"\\x{ord(character):x}"
    return " " if character == "\t" else ascii(character)[1:-1]


def one_line(text: str, limit: int) -> str:
    """Returns a text on one line, inert, and cut to the limit."""
    line = inert(" ".join(text[: limit * 4].split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def copyable(command: str) -> str:
    """Returns a command on one line, inert, and neither cut nor respaced, so that it can be copied."""
    return inert(command).replace("\n", "\\n")


class _Console(Console):
    """A console that carries on when its reader has gone."""

    def on_broken_pipe(self) -> None:
        """Discards further output. rich would exit with 1, which blames the agent."""
        _discard_output(self.file.fileno())


def print_json(content: Any) -> None:
    """Prints JSON on one line, in which no CI runner finds a command."""
    try:
        print(json.dumps(to_jsonable_python(content)).replace("#[", "\\u0023["), flush=True)
    except BrokenPipeError:
        _discard_output(sys.stdout.fileno())


def _discard_output(descriptor: int) -> None:
    """Sends a file's output nowhere, once its reader has gone, as after `| head`.

    The reports are still written, and the exit status stands.
    """
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def console(*, stderr: bool = False) -> Console:
    """Returns a console that prints strings as they are: no markup, emoji codes or highlighting."""
    made = _Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = max(made.width, PIPED_WIDTH)
    return made
