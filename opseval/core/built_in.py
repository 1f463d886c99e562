"""What a built-in agent is: a function that a workflow brings, and that sees only the task."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

import httpx

from opseval.core.task import Report, Task


@dataclass(frozen=True)
class AgentInputs:
    """All that a built-in agent is given."""

    task: Task
    http: httpx.AsyncClient  # it reaches the systems on either wire
    log: Callable[[str], None]


# It returns its report, as a model or as JSON data. Its docstring is its description.
AgentFunction = Callable[[AgentInputs], Awaitable[Report | Mapping[str, Any]]]
