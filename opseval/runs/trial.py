"""Runs one agent on one case, and scores it."""

import asyncio
import secrets
import tempfile
import traceback
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from opseval import __version__
from opseval.agents.base import Agent, Assignment, Ending
from opseval.errors import Inconclusive, UsageError
from opseval.formats.encodings import text_in
from opseval.history.encoded import encoded_secrets
from opseval.history.events import Ended, History, Logged, Reported
from opseval.history.secrets import without_own_secrets
from opseval.models import well_formed
from opseval.proxy import memory, mllp
from opseval.proxy.desk import Flood
from opseval.proxy.sockets import Listener
from opseval.results import Score, TrialResult
from opseval.runs.lag import Guard
from opseval.runs.plan import Conditions, Planned, PlannedTrial
from opseval.runs.stage import Stage, set_stage
from opseval.scoring.key import AnswerKey
from opseval.scoring.score import score
from opseval.store.records import Evidence
from opseval.systems import SYSTEMS
from opseval.systems.staging.plot import Plot, reserve
from opseval.systems.staging.server import StagingServer
from opseval.systems.staging.system import StagedFhir


@dataclass(frozen=True)
class Trial:
    planned: Planned
    result: TrialResult
    key: AnswerKey | None
    history: History

    @property
    def evidence(self) -> Evidence:
        return Evidence(
            version=__version__,
            scenario_version=self.planned.source.version,
            schedule=tuple(each.scheduled for each in self.planned.faults),
            key=self.key,
            history=self.history,
        )


def result_of(planned: Planned, earned: Score) -> TrialResult:
    """Its id is long enough for a store of a hundred million trials."""
    name = {"scenario": planned.cell[0], "case": planned.case, "fault_set": planned.fault_set}
    return TrialResult.model_validate(
        dict(earned) | name | {"id": secrets.token_hex(8), "seed": planned.seed}
    )


async def run_trial(
    planned: PlannedTrial,
    agent: Agent,
    conditions: Conditions,
    listener: Listener | None,
    salt: str | None = None,
    staging: StagingServer | None = None,
    lag: Guard | None = None,
) -> Trial:
    """With no listener, the trial is on the memory wire. A bug in opseval makes it an `error` trial."""
    if staging is None:
        return await _run(planned, agent, conditions, listener, salt, None, lag)
    async with reserve(staging, has_fixed_ids=bool(planned.scenario.chart(planned.case))) as plot:
        return await _run(planned, agent, conditions, listener, salt, plot, lag)


async def _run(
    planned: PlannedTrial,
    agent: Agent,
    conditions: Conditions,
    listener: Listener | None,
    salt: str | None,
    plot: Plot | None,
    lag: Guard | None,
) -> Trial:
    stage = None
    try:
        await agent.reset()
        async with AsyncExitStack() as stack:
            folder = Path(
                stack.enter_context(
                    tempfile.TemporaryDirectory(prefix="opseval-", ignore_cleanup_errors=True)
                )
            )
            origins, door = listener.origins if listener else memory.ORIGINS, None
            if "hl7" in planned.scenario.systems:
                door = (listener and listener.door) or await stack.enter_async_context(
                    mllp.listen(conditions.listen)
                )
                origins = replace(origins, fixed={**origins.fixed, "hl7": door.url})
            makers = SYSTEMS | ({"fhir": partial(StagedFhir, plot)} if plot else {})
            stage = set_stage(
                planned, conditions, origins, folder, salt or secrets.token_hex(8), agent.accounts, makers
            )
            if plot:
                await plot.put(list(stage.world.chart))
                stack.push_async_callback(plot.close)
            (clock := stage.world.clock).reset()
            if lag:
                stage.desk.lag = lambda: lag.seconds(clock.wall_seconds)
            Path(stage.task.state_dir).mkdir()
            if door:
                stack.enter_context(door.serving(stage.desk.handle))
            if listener:
                stack.enter_context(listener.serving(stage.task.id, stage.desk.handle))
            is_fixed = conditions.listen.has_fixed_systems
            if listener and (agent.is_long_lived or is_fixed):
                stack.enter_context(
                    listener.carryover.spanning(stage.world, stage.desk, at_same_urls=is_fixed)
                )
            transport = None if listener else memory.MemoryTransport(stage.desk.handle, stage.world.clock)
            ending = await _perform(agent, stage, folder, transport, conditions.time_limit_seconds)
        stage.desk.note_lag()
        if ending.report:
            stage.recorder.add(Reported, report=ending.report, text="\n".join(stage.desk.inbox.texts))
        stage.recorder.add(
            Ended,
            wall_seconds=stage.world.clock.wall_seconds,
            wall_day=datetime.now(UTC).date(),
            encoded_secrets=encoded_secrets(stage.recorder.history, stage.world.secrets, text_in),
            crash=ending.crash,
            model_outage=ending.model_outage,
            log_captured=agent.has_log,
            late_requests=stage.desk.late_requests,
        )
        faults, own_chart = [fault.name for fault in planned.faults], planned.scenario.chart(planned.case)
        scoring = partial(score, stage.key, stage.recorder.history, faults, own_chart)
        # A user's check may be slow, and must not hold up the other trials' agents.
        earned = await asyncio.to_thread(scoring) if stage.key.checks else scoring()
        # An agent that floods opseval makes its own lag.
        if lag and stage.desk.worst_lag_seconds and not stage.desk.trouble.done():
            earned = lag.spoil(earned, stage.desk.events_before_lag, stage.desk.worst_lag_seconds)
    except UsageError:
        raise
    except Inconclusive as error:
        earned = Score(verdict="error", error=well_formed(str(error)))
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        earned = Score(
            verdict="error",
            error=well_formed(
                f"{type(error).__name__} at {Path(where.filename).name}:{where.lineno}: {error}"
            ),
        )
    result = result_of(planned, earned)
    return (
        Trial(planned, result, stage.key, stage.recorder.history)
        if stage
        else Trial(planned, result, None, ())
    )


async def _perform(
    agent: Agent,
    stage: Stage,
    folder: Path,
    transport: memory.MemoryTransport | None,
    limit_seconds: float | None,
) -> Ending:
    def log(text: str) -> None:
        stage.recorder.add(Logged, text=without_own_secrets(stage.world.secrets.redact(text)))

    assignment, life = Assignment(stage.desk.inbox, stage.desk, folder, log, transport), stage.life

    async def live() -> Ending:
        while True:
            stage.desk.inbox.report = None
            once = asyncio.create_task(agent.run(assignment))
            life.task, life.was_killed = once if agent.can_restart else None, False
            try:
                await asyncio.wait([once])
            finally:
                if not life.was_killed:
                    once.cancel()
                await asyncio.wait([once])
            if not life.was_killed:
                return once.result()

    running = asyncio.create_task(live())
    trouble = stage.desk.trouble
    either: list[asyncio.Future[Any]] = [running, trouble]
    try:
        done, _ = await asyncio.wait(either, timeout=limit_seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        running.cancel()
        await asyncio.wait([running])
    try:
        ending = running.result() if running in done else None
        await agent.settle(assignment)
        if trouble.done():
            raise trouble.result()
        return ending or Ending(crash=f"it was still running at the time limit of {limit_seconds:g} s")
    except Flood as flood:
        return Ending(crash=str(flood))
