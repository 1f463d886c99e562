"""What an executor takes and gives."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from opseval.core.errors import OpsevalError
from opseval.core.results import TrialResult
from opseval.engine.plan import Planned
from opseval.store.store import TrialRow


@dataclass(frozen=True)
class TrialRequest:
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
class FinishedTrial:
    result: TrialResult
    row: TrialRow  # redacted


class WorkerLost(OpsevalError):
    """The worker that had the order died."""


WorkerReply = asyncio.Future[FinishedTrial | OpsevalError]  # from a worker


def settle(answer: WorkerReply, outcome: FinishedTrial | OpsevalError) -> None:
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
    async def perform(self, order: TrialRequest) -> FinishedTrial:
        """One try."""
