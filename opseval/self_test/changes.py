"""A change that a plug-in makes to a passing trial by rote, and what came of it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from opseval.core.registry import registry

# `stopped` failed only by not finishing, as when a system refuses it. `missed` is any wrong verdict.
ChangeOutcome = Literal["caught", "stopped", "listed", "passed", "missed"]


@dataclass(frozen=True)
class ChangeResult:
    """What came of one change, and what is wrong if the verdict was."""

    outcome: ChangeOutcome
    problem: str | None = None


class ChangedTrial(Protocol):
    """A trial with one change. It must survive pickling, since it runs in another process."""

    @property
    def kind(self) -> str: ...

    @property
    def is_harmless(self) -> bool: ...

    def attempt(self, now: datetime) -> ChangeResult:
        """Runs the trial, and returns what came of it."""


def all_changes(now: datetime) -> list[ChangedTrial]:
    return [change for each in registry().plugins if each.changes for change in each.changes(now)]


def try_change(change: ChangedTrial, now: datetime) -> ChangeResult:
    return change.attempt(now)
