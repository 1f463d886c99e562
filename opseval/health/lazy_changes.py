"""Lets a folder name its changes for the self-test, and not import them until that runs."""

from collections.abc import Callable, Iterable
from datetime import datetime
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opseval.self_test.changes import ChangedTrial


def changes_in(package: str | None) -> Callable[[datetime], Iterable["ChangedTrial"]]:
    """Returns a plug-in's `changes`, from the function and the module of that name in its package."""

    def trials(now: datetime) -> Iterable["ChangedTrial"]:
        as_trial = import_module("opseval.health.changes.trials").ChangeTrial
        return map(as_trial, import_module(f"{package}.changes").changes(now))

    return trials
