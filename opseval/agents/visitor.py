"""Whoever turns up: a person, or an agent started by hand. The trial lasts until a report arrives."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from opseval.agents.base import Agent, Assignment, Ending
from opseval.task import Report, Task


@dataclass
class Visitor(Agent):
    welcome: Callable[
        [Task, Path], AbstractContextManager[object]
    ]  # given the task, and the file that holds it
    name: str = "visitor"
    has_log: bool = False
    can_restart: bool = False

    async def run(self, assignment: Assignment) -> Ending:
        with self.welcome(assignment.task, assignment.write_task()):
            await assignment.inbox.reported.wait()
        report = assignment.inbox.report
        return Ending(report if isinstance(report, Report) else None)
