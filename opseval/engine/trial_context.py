"""Sets one trial up: its systems, the proxy in front of them, and the task."""

import asyncio
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from opseval.agents.base import Agent
from opseval.core.clock import Clock
from opseval.core.ids import Ids
from opseval.core.operations import MODEL
from opseval.core.recorder import Recorder
from opseval.core.system import System
from opseval.core.task import Task
from opseval.core.templates import render
from opseval.core.world import World
from opseval.engine.plan import Conditions, PlannedTrial
from opseval.faults.effects.base import FaultEnvironment
from opseval.faults.injector import Injector
from opseval.proxy.attribution import item_of
from opseval.proxy.endpoint import TrialEndpoint
from opseval.proxy.notifier import Notifier
from opseval.proxy.proxy import Proxy
from opseval.proxy.wire import Origins
from opseval.scoring import rules

SystemMakers = Mapping[str, Callable[[World, str], System]]  # each is given the world and its own URL


@dataclass
class AgentTask:
    """The agent's running task, which a fault may cut short so that it starts again."""

    task: asyncio.Task[Any] | None = None
    was_killed: bool = False

    def restart(self) -> bool:
        """Kills the agent. Returns False if it can't be started again."""
        if self.task is None or self.was_killed:
            return False
        self.was_killed = True
        return self.task.cancel()


class TrialContext:
    """One trial's world, with its faults prepared, and the recorder of its history."""

    def __init__(
        self,
        planned: PlannedTrial,
        conditions: Conditions,
        agent: Agent,
        origins: Origins,
        task_id: str,
        salt: str,
    ) -> None:
        clock = Clock(conditions.now)
        pace = conditions.profile.pace
        self._scenario = planned.scenario
        self._origins = origins
        self._case = self._scenario.build(
            planned.case, planned.seed, clock, Ids(salt), pace=pace, fixed_accounts=agent.accounts
        )
        self.world = self._case.world
        self.world.foreign_url = f"{origins.elsewhere}/{task_id}/{self._scenario.systems[0]}"
        self.agent_task = AgentTask()
        self.recorder = Recorder(clock, self.world.secrets)
        environment = FaultEnvironment(clock, pace, origins.elsewhere, self.world, self.agent_task.restart)
        self._injector = Injector(conditions.profile.beside(planned.faults), planned.seed, environment)
        self._injector.prepare(self.world)
        self.key = self.world.start(self._case.key)
        self.task_id = task_id
        self.trace_id = secrets.token_hex(16)
        self._span_id = secrets.token_hex(8)
        self.notifier = Notifier(self._injector, self.recorder)
        self._label_urls()

    def open_endpoint(self, state_folder: Path, makers: SystemMakers) -> TrialEndpoint:
        """Returns what serves the agent's requests. `makers` add systems, or take their classes' place."""
        origins = self._origins
        systems = {}
        all_makers: SystemMakers = {**self._scenario.system_types, **makers}
        for name, make in all_makers.items():
            systems[name] = make(
                self.world, origins.fixed.get(name, f"{origins.systems}/{self.task_id}/{name}")
            )
        task = Task(
            id=self.task_id,
            now=self.world.clock.start,
            instruction=self._case.instruction,
            handbook=self._scenario.handbook + (_model_rules() if MODEL in makers else ""),
            items=self._case.items,
            systems={name: self._access_to(name, system) for name, system in systems.items()},
            state_dir=str(state_folder),
            clock_url=f"{origins.direct}/{self.task_id}/clock",
            report_url=f"{origins.direct}/{self.task_id}/report",
            mcp_url=f"{origins.direct}/{self.task_id}/mcp",
            traceparent=f"00-{self.trace_id}-{self._span_id}-01",
        )
        attribute = partial(item_of, keys=self.key.items, world=self.world)
        proxy = Proxy(systems, self._injector, self.recorder, attribute, self.notifier)
        return TrialEndpoint(task, proxy, self.recorder, self.world.clock)

    def _access_to(self, name: str, system: System) -> dict[str, Any]:
        standing = self.world.logins.standing.get(name)
        return system.access() | ({"token": standing.token} if standing else {})

    def _label_urls(self) -> None:
        """Keeps ports and the task's id out of the history, so that one seed gives one history."""
        origins = self._origins
        labels = {origins.direct: "<origin>", origins.systems: "<origin>", origins.elsewhere: "<elsewhere>"}
        labels |= {url: f"<base>/{name}" for name, url in origins.fixed.items() if url.startswith("http")}
        labels[f"{origins.systems}/{self.task_id}"] = "<base>"
        # The longest first, since one port's number can begin with another's.
        for url in sorted(labels, key=len, reverse=True):
            self.world.secrets.replace(url, labels[url])
        self.world.secrets.label(self.task_id, "task")
        self.world.secrets.label(self.trace_id, "trace")
        self.world.secrets.label(self._span_id, "span")


def _model_rules() -> str:
    return "\n" + render("proxy/model/handbook.md", rules=rules)
