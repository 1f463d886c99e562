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
    """One try at a trial, for an executor to run. `place` is the trial's number in its run."""

    place: int
    planned: Planned
    has_canary: bool = False
    previous_try: TrialResult | None = None  # which ended in an error
    is_last_try: bool = False

    def with_earlier_tries(self, result: TrialResult) -> TrialResult:
        """Returns the result with the earlier tries' totals and their canary's outcome."""
        if self.previous_try is None:
            return result
        return result.model_copy(
            update={
                "earlier": self.previous_try.all_tries,
                "canary": self.previous_try.canary or result.canary,
            }
        )


@dataclass(frozen=True)
class FinishedTrial:
    """A trial's result, and the row to store for it."""

    result: TrialResult
    row: TrialRow  # redacted


class WorkerLost(OpsevalError):
    """The worker that was running the trial died."""


WorkerReply = asyncio.Future[FinishedTrial | OpsevalError]


def settle(reply: WorkerReply, outcome: FinishedTrial | OpsevalError) -> None:
    """Gives a reply its outcome, unless it has one."""
    if not reply.done():
        reply.set_result(outcome)


class Executor(ABC):
    """Something that runs trials, several at a time."""

    @property
    @abstractmethod
    def capacity(self) -> int:
        """The number of trials that it takes at once. It may change."""

    @property
    def notes(self) -> Sequence[str]:
        """The remarks that it adds to the run's report."""
        return ()

    @abstractmethod
    async def perform(self, request: TrialRequest) -> FinishedTrial:
        """Runs one try at a trial."""
