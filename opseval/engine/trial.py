"""Runs one agent on one case, and scores it."""

import asyncio
import secrets
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

from opseval import __version__
from opseval.agents.base import Agent, AgentContext, AgentEnd
from opseval.core.encoded_secrets import encoded_secrets
from opseval.core.errors import Inconclusive, UsageError, described
from opseval.core.events import Ended, History, Reported
from opseval.core.keys import AnswerKey
from opseval.core.leftovers import temporary_folder
from opseval.core.models import well_formed
from opseval.core.operations import MODEL
from opseval.core.results import Score, TrialResult
from opseval.engine.agent_log import AgentLog
from opseval.engine.judging import ask_judges
from opseval.engine.lag import MAX_OWN_LOAD_SECONDS, LagGuard
from opseval.engine.own_load import OwnLoad
from opseval.engine.plan import Conditions, Planned, PlannedTrial
from opseval.engine.supervision import supervise
from opseval.engine.trial_context import SystemMakers, TrialContext
from opseval.proxy import memory
from opseval.proxy.endpoint import TrialEndpoint
from opseval.proxy.model.system import ModelSystem
from opseval.proxy.sockets import Listener
from opseval.proxy.upstream.settings import Staging
from opseval.proxy.wire import Origins, OwnListener
from opseval.store.records import TrialEvidence


@dataclass(frozen=True)
class TrialRun:
    """A finished trial, with its answer key and its history."""

    planned: Planned
    result: TrialResult
    key: AnswerKey | None
    history: History
    salt: str | None = None  # if its model's answers were recorded

    @property
    def evidence(self) -> TrialEvidence:
        return TrialEvidence(
            version=__version__,
            scenario_version=self.planned.source.version,
            schedule=tuple(each.scheduled for each in self.planned.faults),
            key=self.key.model_dump(mode="json") if self.key else None,
            history=self.history,
            salt=self.salt if self.history else None,
        )


def result_of(planned: Planned, score: Score) -> TrialResult:
    """Returns a score under the trial's name and a new id."""
    name = {"scenario": planned.cell[0], "case": planned.case, "fault_set": planned.fault_set}
    trial_id = secrets.token_hex(8)  # long enough for a store of a hundred million trials
    return TrialResult.model_validate(dict(score) | name | {"id": trial_id, "seed": planned.seed})


async def run_trial(
    planned: PlannedTrial,
    agent: Agent,
    conditions: Conditions,
    listener: Listener | None,
    salt: str | None = None,
    staging: Staging | None = None,
    lag: LagGuard | None = None,
) -> TrialRun:
    """Returns a finished trial. With no listener, it runs on the memory wire.

    A bug in opseval makes it an `error` trial.
    """
    runner = _TrialRunner(
        planned, agent.for_scenario(planned.scenario.name), conditions, listener, staging, lag
    )
    model = conditions.model
    salt = model.recording.salt if model and model.recording else salt or secrets.token_hex(8)
    try:
        score = await runner.run(salt)
    except UsageError:
        raise
    except Inconclusive as error:
        score = Score(verdict="error", error=well_formed(str(error)))
    except Exception as error:
        score = Score(verdict="error", error=well_formed(described(error)))
    result = result_of(planned, score)
    if runner.trial is None:
        return TrialRun(planned, result, None, ())
    if not runner.agent.is_built_in:
        result = result.model_copy(update={"trace_id": runner.trial.trace_id})
    history = runner.trial.recorder.history
    is_shortened = any(isinstance(each, Ended) and each.is_shortened for each in history)
    is_recorded = model is not None and model.kept == "all" and not is_shortened
    return TrialRun(planned, result, runner.trial.key, history, salt if is_recorded else None)


@dataclass
class _TrialRunner:
    """The steps of one trial."""

    planned: PlannedTrial
    agent: Agent
    conditions: Conditions
    listener: Listener | None
    staging: Staging | None
    lag: LagGuard | None
    trial: TrialContext | None = None  # once its world is built

    @cached_property
    def own_load(self) -> OwnLoad | None:
        """It is measured on the last try alone, by which opseval has imported all that the trial needs."""
        return OwnLoad() if self.lag and self.lag.is_last_try else None

    async def run(self, salt: str) -> Score:
        await self.agent.reset()
        async with AsyncExitStack() as until_scored:
            async with AsyncExitStack() as while_serving:
                own_listeners = await self._open_own_listeners(while_serving)
                # It is also the trial's path, and tells nothing of the case, the seed or the salt.
                task_id = secrets.token_hex(8)
                origins = await self._open_origins(task_id, own_listeners, while_serving)
                trial = TrialContext(self.planned, self.conditions, self.agent, origins, task_id, salt)
                while_serving.push_async_callback(trial.notifier.close)
                self.trial = trial
                makers: SystemMakers = {}
                if self.staging:
                    staged = await until_scored.enter_async_context(self.staging.trial(trial.world))
                    while_serving.push_async_callback(staged.close)
                    makers = staged.systems
                makers = {**makers, **await self._model_maker(trial, while_serving)}
                context = self._agent_context(trial, makers, while_serving)
                await while_serving.enter_async_context(
                    context.endpoint.running_systems(
                        is_on_sockets=self.listener is not None, is_agent_built_in=self.agent.is_built_in
                    )
                )
                self._serve(trial, context.endpoint, own_listeners, while_serving)
                end = await supervise(
                    self.agent, context, trial.agent_task, self.conditions.time_limit_seconds
                )
            self._record_end(trial, context.endpoint, end)
            return await self._score(trial, context.endpoint)

    async def _open_own_listeners(self, stack: AsyncExitStack) -> dict[str, OwnListener]:
        """Returns the listeners of the systems that don't speak HTTP, by name."""
        on_fixed_ports = self.listener.own_listeners if self.listener else {}
        found = {}
        for name, system in self.planned.scenario.system_types.items():
            if name in on_fixed_ports:
                found[name] = on_fixed_ports[name]
                continue
            own = await stack.enter_async_context(system.listen(self.conditions.listen))
            if own:
                found[name] = own
        return found

    async def _open_origins(
        self, task_id: str, own_listeners: Mapping[str, OwnListener], stack: AsyncExitStack
    ) -> Origins:
        """Returns the trial's origins, with a port opened for each system that wants one of its own."""
        origins = self.listener.origins if self.listener else memory.ORIGINS
        fixed = {**origins.fixed, **{name: each.url for name, each in own_listeners.items()}}
        open_origin = self.listener.open_own_origin if self.listener else None
        for name, system in self.planned.scenario.system_types.items():
            if open_origin and system.wants_own_origin:
                fixed[name] = await stack.enter_async_context(open_origin(task_id, name))
        return replace(origins, fixed=fixed)

    async def _model_maker(self, trial: TrialContext, stack: AsyncExitStack) -> SystemMakers:
        """Returns what makes the system `model`, if the run has one."""
        access = self.conditions.model
        if access is None:
            return {}
        send = None
        if access.recording is None:
            from opseval.proxy.model.provider import provider_at  # it is slow to import

            send = await stack.enter_async_context(provider_at(access.url))
        return {MODEL: partial(ModelSystem, access=access, recorder=trial.recorder, send=send)}

    def _agent_context(
        self, trial: TrialContext, makers: SystemMakers, stack: AsyncExitStack
    ) -> AgentContext:
        agent_log = AgentLog(trial.recorder, trial.world.secrets)
        stack.callback(agent_log.flush)
        log = self.own_load.of_log(agent_log.write) if self.own_load else agent_log.write
        folder = Path(stack.enter_context(temporary_folder()))
        (folder / "state").mkdir()
        endpoint = trial.open_endpoint(folder / "state", makers)
        transport = None if self.listener else memory.MemoryTransport(endpoint.handle, trial.world.clock)
        built_in = self.planned.scenario.workflow.agents()
        is_recorded = bool(self.conditions.model and self.conditions.model.recording)
        return AgentContext(endpoint.inbox, endpoint, folder, log, transport, built_in, is_recorded)

    def _serve(
        self,
        trial: TrialContext,
        endpoint: TrialEndpoint,
        own_listeners: Mapping[str, OwnListener],
        stack: AsyncExitStack,
    ) -> None:
        """Starts the clock, and lets requests reach the trial until the stack closes."""
        clock = trial.world.clock
        clock.reset()
        if self.own_load:
            endpoint.meter.on_parsed = self.own_load.add_if_heavy
            endpoint.from_wire = self.own_load.of_requests(endpoint.handle)
        if lag := self.lag:
            endpoint.lag = lambda: lag.seconds(clock.wall_seconds)
        for own in own_listeners.values():
            stack.enter_context(own.serving(endpoint))
        if self.listener:
            stack.enter_context(self.listener.serving(trial.task_id, endpoint))
            is_fixed = self.conditions.listen.has_fixed_systems
            if self.agent.is_long_lived or is_fixed:
                stack.enter_context(
                    self.listener.earlier_trials.spanning(trial.world, endpoint, at_same_urls=is_fixed)
                )

    def _record_end(self, trial: TrialContext, endpoint: TrialEndpoint, end: AgentEnd) -> None:
        """Adds the agent's report, and how it ended, to the history."""
        endpoint.note_lag()
        if endpoint.meter.is_flooded:  # it has failed already, and scoring takes many times a history's size
            trial.recorder.shorten()
        if end.report:
            text = "\n".join(endpoint.inbox.texts)
            trial.recorder.add(Reported, report=end.report, text=text, is_implied=end.is_implied)
        trial.recorder.add(
            Ended,
            wall_seconds=trial.world.clock.wall_seconds,
            wall_day=datetime.now(UTC).date(),
            encoded_secrets=encoded_secrets(trial.recorder.history, trial.world.secrets),
            crash=end.crash,
            model_outage=end.model_outage,
            log_captured=self.agent.has_log,
            late_requests=endpoint.late_requests,
            is_past_limit=endpoint.meter.is_full,
            is_shortened=endpoint.meter.is_flooded,
            is_model_proxied=self.conditions.model is not None,
        )

    async def _score(self, trial: TrialContext, endpoint: TrialEndpoint) -> Score:
        scenario = self.planned.scenario
        faults = [fault.name for fault in self.planned.faults]
        judges_failure = None
        try:
            if not self.agent.is_built_in:  # which writes no prose
                await ask_judges(self.planned, trial, self.conditions.model)
        except Inconclusive as failure:
            judges_failure = failure
        scoring = partial(scenario.score, self.planned.case, trial.key, trial.recorder.history, faults)
        # A user's check may be slow, and must not hold up the other trials' agents.
        score = await asyncio.to_thread(scoring) if scenario.has_own_checks else scoring()
        if judges_failure and score.verdict != "fail":  # what the rules found needs no judge
            raise judges_failure
        # An agent that floods opseval makes its own lag.
        is_its_own = endpoint.fatal_error.done() or (
            self.own_load and self.own_load.seconds > MAX_OWN_LOAD_SECONDS
        )
        if self.lag and endpoint.worst_lag_seconds and not is_its_own:
            excusable = {each.name for each in scenario.checks if each.can_follow_lag}
            return self.lag.void_if_affected(
                score, endpoint.events_before_lag, endpoint.worst_lag_seconds, excusable
            )
        return score
