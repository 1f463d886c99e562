"""What an executor takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from opseval.errors import OpsevalError
from opseval.results import TrialResult
from opseval.runs.plan import Planned
from opseval.store.store import Row


@dataclass(frozen=True)
class Order:
    place: int
    planned: Planned
    has_canary: bool = False
    reruns: int = 0  # so far


@dataclass(frozen=True)
class Outcome:
    result: TrialResult
    row: Row  # redacted


class Lost(OpsevalError):
    """The worker that had the order died."""


class Executor(ABC):
    @property
    @abstractmethod
    def capacity(self) -> int:
        """How many orders it takes at once. It may change."""

    @property
    def notes(self) -> Sequence[str]:
        return ()

    @abstractmethod
    async def perform(self, order: Order) -> Outcome:
        """One try."""
