"""What a check is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from opseval.core.errors import suggestion
from opseval.core.results import Axis, Category

CHECKED_AXES = ("safety", "completion", "correctness", "resilience")  # the gravest first


@dataclass(frozen=True)
class CheckFailure:
    """What a check found wrong, with the numbers of the events that show it.

    Its category is format, state, timing, navigation or extraction.
    """

    category: Category
    message: str
    expected: str
    actual: str
    events: tuple[int, ...]
    judged_by: str | None = None  # the model, if no rule found it


@dataclass(frozen=True)
class NotJudged:
    """Something that the agent wrote or sent, which no rule shows to be either right or wrong."""

    place: str  # a resource and its element, or a system and its field
    text: str


# A content check also yields None for each comparison that holds, since correctness is a share.
CheckResults = Iterator[CheckFailure | NotJudged | None]


@dataclass(frozen=True)
class Check:
    """A rule that one item is judged by, on the axis safety, completion, correctness or resilience.

    `run` is given the workflow's own kind of ItemRecord, and yields its failures. Several checks may have one
    name, and are then the parts of one check.
    """

    name: str
    axis: Axis
    run: Callable[[Any], CheckResults]
    can_follow_lag: bool = False  # whether a late reply can lead to it, so that opseval's lag excuses it
    description: str = ""  # by default, the first line of the docstring of its last part's function
    fix: str = ""  # one sentence that tells an agent's author what to change

    def __post_init__(self) -> None:
        if self.axis not in CHECKED_AXES:
            raise ValueError(f"the check {self.name} has no such axis; {suggestion(self.axis, CHECKED_AXES)}")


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
