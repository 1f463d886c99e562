"""Runs trials in this process's event loop. Every executor comes down to this one."""

import random
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from typing import Literal

from tenacity import retry, retry_if_result, stop_after_attempt

from opseval.agents.base import Agent
from opseval.core.config import Listen
from opseval.core.errors import UsageError
from opseval.core.registry import registry
from opseval.core.results import TrialResult
from opseval.engine.canary import find_canary
from opseval.engine.executors.base import Executor, FinishedTrial, TrialRequest
from opseval.engine.graded import run_graded
from opseval.engine.lag import LagGuard, LagWatch
from opseval.engine.plan import Conditions, GradedCase
from opseval.engine.redaction import Redactor
from opseval.engine.trial import run_trial
from opseval.proxy.sockets import Listener, listen
from opseval.proxy.upstream.settings import Staging


class LocalExecutor(Executor):
    """An executor that runs trials in this process."""

    def __init__(
        self, agent: Agent, conditions: Conditions, listener: Listener | None, staging: Staging | None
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
        return self._staging.notes if self._staging else ()

    async def perform(self, request: TrialRequest) -> FinishedTrial:
        planned = request.planned
        conditions = self._conditions
        canary_outcome = None
        if request.has_canary and not (request.previous_try and request.previous_try.canary):
            canary_outcome = await self._run_canary()
        async with self.watch.admitted():
            if isinstance(planned, GradedCase):
                trial = await run_graded(planned, conditions)
            else:
                guard = LagGuard(self.watch, request.is_last_try) if conditions.reruns else None
                trial = await run_trial(
                    planned, self._agent, conditions, self._listener, None, self._staging, guard
                )
        result = request.with_earlier_tries(trial.result.model_copy(update={"canary": canary_outcome}))
        if result.verdict == "pass" and random.Random(request.place).random() >= conditions.keep_passes:
            trial = replace(trial, key=None, history=())
        return FinishedTrial(result, self._redactor.row(request.place, result, trial.evidence))

    async def _run_canary(self) -> Literal["caught", "missed"] | None:
        """Runs the canary on the run's own wire, unless that is set up for the user's agent alone."""
        canary = find_canary()
        if canary is None:
            return None
        is_plain = self._conditions.listen == Listen() and not self._conditions.profile.toxiproxy
        conditions = Conditions(self._conditions.now)
        listener = self._listener if is_plain else None

        @retry(
            stop=stop_after_attempt(1 + conditions.reruns),
            retry=retry_if_result(lambda result: result.verdict == "error"),
            retry_error_callback=lambda _: None,
        )
        async def run() -> TrialResult | None:
            async with self.watch.admitted():
                return (await run_trial(canary.planned, canary.agent, conditions, listener)).result

        result = await run()
        return "caught" if result and canary.is_caught(result) else "missed"


@asynccontextmanager
async def locally(run_id: str, agent: Agent, conditions: Conditions) -> AsyncIterator[LocalExecutor]:
    """Yields an executor whose listener and staging server are open."""
    for system in registry().systems.values():
        system.warm_up()
    async with AsyncExitStack() as stack:
        listener = None
        if not conditions.is_in_memory(agent):
            listener = await stack.enter_async_context(
                listen(conditions.listen, conditions.profile.toxiproxy)
            )
        server = None
        if settings := conditions.profile.staging():
            connect = registry().first(lambda each: each.staging)
            if connect is None:
                raise UsageError("no plug-in can put a scenario's records on a profile's upstream")
            server = await stack.enter_async_context(connect(settings, run_id))
        local = LocalExecutor(agent, conditions, listener, server)
        async with local.watch.watching():
            yield local
