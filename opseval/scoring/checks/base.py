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


# A content check also yields None for each comparison that holds, since correctness is a share.
Verdicts = Iterator[Problem | None]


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
