"""The ways to attach an agent."""

import difflib
import shutil

from opseval.agents.base import Agent
from opseval.agents.built_in import BUILT_IN
from opseval.agents.command import parse_command
from opseval.agents.function import parse_function
from opseval.errors import UsageError, choose


def attach(text: str) -> Agent:
    """The agent that an `--agent` value names."""
    name = text.strip()
    if name.startswith("py:"):
        return parse_function(name)
    if "://" in name.partition(" ")[0]:
        raise UsageError(
            f"can't start the agent {name!r}: a URL is not a command; give a command that calls it"
        )
    misspelt = (
        difflib.get_close_matches(name, BUILT_IN, cutoff=0.7) and " " not in name and not shutil.which(name)
    )
    if name.lower() in BUILT_IN or name.lower().startswith("mutant:") or misspelt:
        return BUILT_IN[choose("agent", name, BUILT_IN)]
    return parse_command(name)
