"""What an executor takes and gives."""

import asyncio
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
    after: TrialResult | None = None  # the try before, which ended in an error
    is_last_try: bool = False

    def completing(self, result: TrialResult) -> TrialResult:
        """With what must outlast the earlier tries."""
        if self.after is None:
            return result
        return result.model_copy(
            update={"earlier": self.after.all_tries, "canary": self.after.canary or result.canary}
        )


@dataclass(frozen=True)
class Outcome:
    result: TrialResult
    row: Row  # redacted


class Lost(OpsevalError):
    """The worker that had the order died."""


Answer = asyncio.Future[Outcome | OpsevalError]  # from a worker


def settle(answer: Answer, outcome: Outcome | OpsevalError) -> None:
    if not answer.done():
        answer.set_result(outcome)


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
