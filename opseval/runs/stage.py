"""Sets one trial up: its world, its systems, the proxy in front of them, and the task."""

import asyncio
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opseval.faults.effects.base import Scene
from opseval.faults.injector import Injector
from opseval.faults.standing import Standing
from opseval.history.recorder import Recorder
from opseval.proxy.attribution import item_of
from opseval.proxy.desk import Desk
from opseval.proxy.line import Origins
from opseval.proxy.proxy import Proxy
from opseval.runs.plan import Conditions, PlannedTrial
from opseval.scoring.key import AnswerKey
from opseval.systems import SYSTEMS
from opseval.systems.base import System
from opseval.task import Task
from opseval.world.accounts import FixedAccount
from opseval.world.chart import Base, Chart
from opseval.world.clock import Clock
from opseval.world.ids import Ids
from opseval.world.world import World


@dataclass
class Life:
    """The agent's running task, which a fault may cut short so that it starts again."""

    task: asyncio.Task[Any] | None = None
    was_killed: bool = False

    def restart(self) -> bool:
        if self.task is None or self.was_killed:
            return False
        self.was_killed = True
        return self.task.cancel()


@dataclass(frozen=True)
class Stage:
    world: World
    key: AnswerKey
    recorder: Recorder
    task: Task
    desk: Desk
    life: Life


def set_stage(
    planned: PlannedTrial,
    conditions: Conditions,
    origins: Origins,
    folder: Path,
    salt: str,
    accounts: Mapping[str, FixedAccount],
    makers: Mapping[str, Callable[[World, str], System]] = SYSTEMS,
) -> Stage:
    """The task's id is also the trial's path on the wire, and tells nothing of the case, seed or salt."""
    scenario, clock, ids = planned.scenario, Clock(conditions.now), Ids(salt)
    situation = scenario.build(planned.case, planned.seed, clock, ids)
    faults = conditions.profile.beside(planned.faults)
    standing = Standing(faults)
    meta = {"versionId": "1", "lastUpdated": f"{conditions.now:%Y-%m-%dT%H:%M:%SZ}"}
    shaped = [each | {"meta": each.get("meta", {}) | meta} for each in standing.shape(situation.resources)]
    key = situation.key.model_copy(update={"contradicted": standing.contradicted(shaped)})
    chart = Chart(Base(shaped, situation.cohort))
    payers = {payer.id: payer for payer in situation.payers}
    world = World(
        clock,
        ids,
        chart,
        payers,
        scenario.settings,
        conditions.profile.pace,
        set(standing.quirks),
        registered=accounts,
    )

    task_id = secrets.token_hex(8)
    labels = {origins.direct: "<origin>", origins.systems: "<origin>", origins.elsewhere: "<elsewhere>"}
    labels |= {url: f"<base>/{name}" for name, url in origins.fixed.items() if name != "hl7"}
    labels |= {f"{origins.systems}/{task_id}": "<base>"}
    # The longest first, since one port's number can begin with another's.
    for url in sorted(labels, key=len, reverse=True):
        world.secrets.replace(url, labels[url])
    world.secrets.label(task_id, "task")
    systems = {
        name: makers[name](world, origins.fixed.get(name, f"{origins.systems}/{task_id}/{name}"))
        for name in scenario.systems
    }
    task = Task(
        id=task_id,
        now=conditions.now,
        instruction=situation.instruction or scenario.instruction,
        handbook=scenario.handbook,
        items=situation.items,
        systems={name: system.access() for name, system in systems.items()},
        state_dir=str(folder / "state"),
        clock_url=f"{origins.direct}/{task_id}/clock",
        report_url=f"{origins.direct}/{task_id}/report",
        mcp_url=f"{origins.direct}/{task_id}/mcp",
    )

    life = Life()
    recorder = Recorder(clock, world.secrets)
    injector = Injector(
        faults, planned.seed, Scene(clock, conditions.profile.pace, origins.elsewhere, world, life.restart)
    )
    items = [(each.id, each.member_id, each.marks) for each in key.items]
    proxy = Proxy(systems, injector, standing, recorder, lambda request: item_of(request, items, world))
    return Stage(world, key, recorder, task, Desk(task, proxy, recorder, clock), life)
