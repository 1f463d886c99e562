"""What a tool is, and what it gives back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from opseval.core.errors import OpsevalError

DEADLINE_SECONDS = 60  # longer than any built-in delay, and within the handbook's limit


class ToolMisuse(OpsevalError):
    """A call that can't be made. The message tells the caller what to change."""


@dataclass(frozen=True)
class ToolResult:
    """The text that a tool gives back, and whether it failed."""

    text: str
    failed: bool = False


@dataclass(frozen=True)
class Tool:
    """A function that a model can call, with the type of its arguments."""

    name: str
    description: str
    arguments: type[BaseModel]
    run: Callable[[Any], Awaitable[ToolResult]]

    @property
    def schema(self) -> dict[str, Any]:
        return self.arguments.model_json_schema()
