"""Sets one trial up: its world, its systems, the proxy in front of them, and the task."""

import secrets
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from opseval.faults.injector import Injector
from opseval.history.recorder import Recorder
from opseval.proxy.desk import Desk
from opseval.proxy.proxy import Proxy
from opseval.runs.plan import PlannedTrial
from opseval.scoring.key import AnswerKey
from opseval.systems import SYSTEMS
from opseval.task import Task
from opseval.world.chart import Base, Chart
from opseval.world.clock import Clock
from opseval.world.ids import Ids
from opseval.world.world import World


@dataclass(frozen=True)
class Stage:
    world: World
    key: AnswerKey
    recorder: Recorder
    task: Task
    desk: Desk


def set_stage(planned: PlannedTrial, now: datetime, origin: str, folder: Path, salt: str) -> Stage:
    """The task's id is also the trial's path on the wire, and tells nothing of the case, seed or salt."""
    scenario, clock, ids = planned.scenario, Clock(now), Ids(salt)
    situation = scenario.build(planned.case, planned.seed, clock, ids)
    injector = Injector(planned.faults, planned.seed)
    meta = {"versionId": "1", "lastUpdated": f"{now:%Y-%m-%dT%H:%M:%SZ}"}
    chart = Chart(Base(each | {"meta": meta} for each in injector.shape(situation.resources)))
    world = World(clock, ids, chart, {payer.id: payer for payer in situation.payers})

    task_id = secrets.token_hex(8)
    url = f"{origin}/{task_id}"
    world.secrets.label(url, "base")
    world.secrets.label(origin, "origin")
    world.secrets.label(task_id, "task")
    systems = {name: SYSTEMS[name](world, f"{url}/{name}") for name in scenario.systems}
    task = Task(
        id=task_id,
        now=now,
        instruction=scenario.workflow.instruction,
        handbook=scenario.handbook,
        items=situation.items,
        systems={name: system.access() for name, system in systems.items()},
        state_dir=str(folder / "state"),
        clock_url=f"{url}/clock",
        report_url=f"{url}/report",
    )
    recorder = Recorder(clock, world.secrets)
    (only_item,) = situation.items
    proxy = Proxy(systems, injector, recorder, clock, item_of=lambda _: only_item.id)
    return Stage(world, situation.key, recorder, task, Desk(task, proxy, recorder, clock))
