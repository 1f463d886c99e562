"""An agent that opseval doesn't start: a person, or a program that is started by hand."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from opseval.agents.base import Agent, AgentContext, AgentEnd
from opseval.core.task import Report, Task


@dataclass
class ManualAgent(Agent):
    """An agent whose trial lasts until a report arrives."""

    # It shows the task to the user, and is given the task and the file that holds it.
    welcome: Callable[[Task, Path], AbstractContextManager[object]]
    name: str = "visitor"
    has_log: bool = False
    can_restart: bool = False

    async def run(self, context: AgentContext) -> AgentEnd:
        with self.welcome(context.task, context.write_task()):
            await context.inbox.reported.wait()
        report = context.inbox.report
        return AgentEnd(report if isinstance(report, Report) else None)
