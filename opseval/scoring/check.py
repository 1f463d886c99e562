"""What a check is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from opseval.core.results import Axis, Category


@dataclass(frozen=True)
class CheckFailure:
    """What a check found wrong, with the numbers of the events that show it."""

    category: Category
    message: str
    expected: str
    actual: str
    events: tuple[int, ...]


@dataclass(frozen=True)
class NotJudged:
    """Something that the agent wrote or sent, which no rule shows to be either right or wrong."""

    place: str  # a resource and its element, or a system and its field
    text: str


# A content check also yields None for each comparison that holds, since correctness is a share.
CheckResults = Iterator[CheckFailure | NotJudged | None]


@dataclass(frozen=True)
class Check:
    """A rule that one item is judged by. Its function's docstring is its description.

    Several checks may have one name. Each is then a part of that check, and the last describes it.
    """

    name: str
    axis: Axis
    run: Callable[[Any], CheckResults]  # it is given the workflow's own subclass of ItemRecord
    can_follow_lag: bool = False  # whether a late reply can lead to it, so that opseval's lag excuses it

    @property
    def description(self) -> str:
        return (self.run.__doc__ or "").partition("\n")[0]


def spell(value: object) -> str:
    """Returns a value as a finding shows it."""
    if value is None:
        return "nothing"
    return f"{value:g}" if isinstance(value, float) else str(value)


def compare(
    what: str, expected: object, actual: object, events: tuple[int, ...], category: Category = "extraction"
) -> CheckFailure | None:
    """Returns a failure if the two values differ, and None if they are equal."""
    if expected == actual:
        return None
    message = f"{what} is {'missing' if actual is None else 'wrong'}."
    return CheckFailure(category, message, spell(expected), spell(actual), events)
