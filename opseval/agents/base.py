"""What a trial needs from an agent, however it is attached."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

import httpx

from opseval.core.accounts import FixedAccount
from opseval.core.built_in import AgentFunction
from opseval.core.task import MalformedReport, Report, Status, Task, report_for_all
from opseval.proxy.endpoint import TrialEndpoint
from opseval.proxy.inbox import ReportInbox


@dataclass(frozen=True)
class AgentContext:
    """What an agent is run with in one trial."""

    inbox: ReportInbox
    endpoint: TrialEndpoint
    folder: Path  # its own, and removed after the trial
    log: Callable[[str], None]
    transport: httpx.AsyncBaseTransport | None  # the memory wire
    built_in: Mapping[str, AgentFunction]  # the agents that the trial's workflow brings, by name
    is_model_recorded: bool = False  # whether a recording answers for its model

    @property
    def task(self) -> Task:
        return self.inbox.task

    def write_task(self) -> Path:
        """Writes the task to a file in the agent's folder, and returns its path."""
        path = self.folder / "task.json"
        path.write_text(self.task.model_dump_json(), "utf-8")
        return path


@dataclass(frozen=True)
class AgentEnd:
    """How an agent's run ended."""

    report: Report | None = None
    crash: str | None = None
    model_outage: str | None = None  # what opseval itself saw of it, since an agent's word is no proof
    is_implied: bool = False  # whether its report is only what its exit status says

    @classmethod
    def of(cls, report: Report | MalformedReport) -> "AgentEnd":
        """Returns the end that a report makes. A malformed one counts as a crash."""
        return cls(report) if isinstance(report, Report) else cls(crash=f"its report is malformed: {report}")

    @classmethod
    def for_all(cls, task: Task, status: Status, reason: str | None = None) -> "AgentEnd":
        """Returns an end that reports the same status for every item."""
        return cls(report_for_all(task, status, reason))


class Agent(ABC):
    """The program under test."""

    name: str
    is_built_in = False
    can_use_memory = False  # whether it can use the memory wire
    has_log = True
    can_restart = True
    is_long_lived = False  # it outlasts a trial, and may keep its tokens
    must_run_alone = False  # its trials can't overlap
    accounts: Mapping[str, FixedAccount] = MappingProxyType({})  # by system
    secrets: Mapping[str, str] = MappingProxyType({})  # of its own, by name

    def for_scenario(self, name: str) -> "Agent":
        """Returns the agent that takes the trials of a scenario."""
        return self

    def knows(self, built_in: Mapping[str, AgentFunction]) -> bool:
        """Whether it can try the job of a workflow that brings these agents."""
        return True

    async def reset(self) -> None:  # noqa: B027 - most agents have nothing to reset
        """Clears the agent's state, before a trial's clock starts."""

    async def settle(self, context: AgentContext) -> None:
        """Waits for the agent's last requests once it has ended or been stopped.

        Its world is still served meanwhile.
        """
        if self.is_long_lived:
            await context.endpoint.quiet()

    @abstractmethod
    async def run(self, context: AgentContext) -> AgentEnd:
        """Runs the agent on its task. It leaves nothing running that it started, even if cancelled."""
