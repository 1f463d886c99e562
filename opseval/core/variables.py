"""Fills `${NAME}` in a file's value from the environment."""

import os
import re

from opseval.core.errors import UsageError

VARIABLE = re.compile(r"\$\{(\w+)\}")


def with_variables(text: str, owner: str) -> str:
    """Returns a text with its variables filled. Raises a UsageError if its owner needs an unset one."""
    if unset := [name for name in VARIABLE.findall(text) if not os.environ.get(name)]:
        raise UsageError(f"{owner} needs the variable {unset[0]}; set it")
    return VARIABLE.sub(lambda found: os.environ[found[1]], text).strip()
