"""What a check is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from opseval.results import Axis, Category
from opseval.scoring.record import Work
from opseval.witness import Witness


@dataclass(frozen=True)
class Problem:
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
Verdicts = Iterator[Problem | NotJudged | None]


@dataclass(frozen=True)
class Check:
    name: str
    axis: Axis
    run: Callable[[Work], Verdicts]
    witness: Witness | None = None  # every built-in check has one

    @property
    def description(self) -> str:
        return (self.run.__doc__ or "").partition("\n")[0]


def spell(value: object) -> str:
    return "nothing" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def compare(
    what: str, expected: object, actual: object, events: tuple[int, ...], category: Category = "extraction"
) -> Problem | None:
    """None if the two are equal."""
    if expected == actual:
        return None
    message = f"{what} is {'missing' if actual is None else 'wrong'}."
    return Problem(category, message, spell(expected), spell(actual), events)
