"""Runs trials in this process's event loop. Every executor comes down to this one."""

import random
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from typing import Literal

from opseval.agents.base import Agent
from opseval.config import Listen
from opseval.models import counted
from opseval.proxy.sockets import Listener, listen
from opseval.runs import canary
from opseval.runs.executors.base import Executor, Order, Outcome
from opseval.runs.graded import run_graded
from opseval.runs.lag import Guard, LagWatch
from opseval.runs.plan import Conditions, GradedCase
from opseval.runs.redaction import Redactor
from opseval.runs.trial import run_trial
from opseval.systems import warm_up
from opseval.systems.staging.plot import RUN_TAG
from opseval.systems.staging.server import StagingServer, connect


class Local(Executor):
    def __init__(
        self, agent: Agent, conditions: Conditions, listener: Listener | None, staging: StagingServer | None
    ) -> None:
        self.watch = LagWatch()
        self._agent = agent
        self._conditions = conditions
        self._listener = listener
        self._staging = staging
        self._redactor = Redactor(agent.name, agent.secrets)

    @property
    def capacity(self) -> int:
        return self._conditions.concurrency

    @property
    def notes(self) -> Sequence[str]:
        if not (self._staging and (left := self._staging.leftovers)):
            return []
        return [
            f"The resources of {counted(len(left), 'trial')} may be left on the staging server ({left[0]}). "
            f"Find them with _tag={RUN_TAG}|{self._staging.run_id}."
        ]

    async def perform(self, order: Order) -> Outcome:
        planned, conditions = order.planned, self._conditions
        sung = await self._canary() if order.has_canary and not (order.after and order.after.canary) else None
        async with self.watch.admitted():
            if isinstance(planned, GradedCase):
                trial = await run_graded(planned, conditions)
            else:
                guard = Guard(self.watch, order.is_last_try) if conditions.reruns else None
                trial = await run_trial(
                    planned, self._agent, conditions, self._listener, None, self._staging, guard
                )
        result = order.completing(trial.result.model_copy(update={"canary": sung}))
        if result.verdict == "pass" and random.Random(order.place).random() >= conditions.keep_passes:
            trial = replace(trial, key=None, history=())
        return Outcome(result, self._redactor.row(order.place, result, trial.evidence))

    async def _canary(self) -> Literal["caught", "missed"]:
        """On the run's own wire, unless that is set up for the user's agent alone."""
        is_plain = self._conditions.listen == Listen() and not self._conditions.profile.toxiproxy
        conditions, listener = Conditions(self._conditions.now), self._listener if is_plain else None
        for _ in range(1 + conditions.reruns):
            async with self.watch.admitted():
                trial = await run_trial(canary.planned(), canary.AGENT, conditions, listener)
            if trial.result.verdict != "error":
                break
        return "caught" if canary.is_caught(trial.result) else "missed"


@asynccontextmanager
async def locally(run_id: str, agent: Agent, conditions: Conditions) -> AsyncIterator[Local]:
    warm_up()
    staging, in_memory = conditions.profile.staging(), conditions.is_in_memory(agent)
    async with (
        nullcontext() if in_memory else listen(conditions.listen, conditions.profile.toxiproxy) as listener,
        connect(staging, run_id) if staging else nullcontext() as server,
    ):
        local = Local(agent, conditions, listener, server)
        async with local.watch.watching():
            yield local
