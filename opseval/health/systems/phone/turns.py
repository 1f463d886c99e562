"""The turns of a call, and the way in which the line asks for something until it gets it."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Literal, TypeVar

from opseval.core.errors import OpsevalError
from opseval.health.values import Determination

MAX_TRIES = 8

Found = TypeVar("Found")


@dataclass(frozen=True)
class Turn:
    """What the caller hears."""

    state: Literal["menu", "hold", "person", "ended"]
    heard: str
    hold_seconds: float = 0
    determinations: tuple[Determination, ...] = ()
    quirks: tuple[str, ...] = ()


@dataclass(frozen=True)
class CallerInput:
    """What the caller said or pressed. Both are empty when a hold ends."""

    words: str = ""
    keys: str = ""


Dialogue = Generator[Turn, CallerInput, Found]


class HangUp(OpsevalError):
    """The line ends the call with these words."""


def prompt_for(
    prompt: Turn, read: Callable[[CallerInput], Found | None], again: str | Callable[[CallerInput], str]
) -> Dialogue[Found]:
    """Repeats a prompt until `read` finds a value, and returns it. `again` is said after each miss."""
    turn = prompt
    for _ in range(MAX_TRIES):
        caller = yield turn
        found = read(caller)
        if found is not None:
            return found
        question = prompt.heard.rpartition(". ")[2] if prompt.state == "person" else prompt.heard
        complaint = again if isinstance(again, str) else again(caller)
        turn = Turn(prompt.state, f"{complaint} {question}")
    raise HangUp("We can't go on with this call. Please call again. Goodbye.")
