"""What a trial needs from an agent, however it is attached."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import httpx

from opseval.proxy.desk import Desk
from opseval.task import MalformedReport, Report, Task


@dataclass(frozen=True)
class Assignment:
    task: Task
    desk: Desk
    folder: Path  # the trial's own, and removed after it
    log: Callable[[str], None]
    transport: httpx.AsyncBaseTransport | None  # the memory wire

    def write_task(self) -> Path:
        path = self.folder / "task.json"
        path.write_text(self.task.model_dump_json(), "utf-8")
        return path


@dataclass(frozen=True)
class Ending:
    report: Report | None = None
    crash: str | None = None

    @classmethod
    def of(cls, report: Report | MalformedReport) -> "Ending":
        return cls(report) if isinstance(report, Report) else cls(crash=f"its report is malformed: {report}")


class Agent(Protocol):
    name: str
    is_built_in: bool  # only these can use the memory wire
    has_log: bool
    can_restart: bool

    async def run(self, assignment: Assignment) -> Ending:
        """Leaves nothing running, even if it is cancelled."""
