"""Runs trials concurrently, and saves each as it ends."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from typing import Protocol

from opseval.agents.base import Agent
from opseval.errors import OpsevalError
from opseval.models import counted
from opseval.proxy.sockets import Listener, listen
from opseval.results import TrialResult
from opseval.runs.graded import run_graded
from opseval.runs.plan import Conditions, GradedCase, Planned
from opseval.runs.redaction import Redactor
from opseval.runs.trial import Trial, run_trial
from opseval.store.store import Store
from opseval.systems import warm_up
from opseval.systems.staging.plot import RUN_TAG
from opseval.systems.staging.server import StagingServer, connect


class Progress(Protocol):
    def expect(self, trials: int) -> None: ...

    def saved(self, run_id: str, result: TrialResult) -> None: ...


class CapReached(OpsevalError):
    """The agent has reported as much cost as the run may spend."""


class Runner:
    """A run may come in several batches, each chosen in the light of the last.

    A trial is known by its place in the run, so a run that resumes and asks for the same batches gets the
    stored results back, and runs only what is missing.
    """

    def __init__(
        self, store: Store, run_id: str, agent: Agent, conditions: Conditions, progress: Progress | None
    ) -> None:
        self.store = store
        self.run_id = run_id
        self.planned = 0
        self._agent = agent
        self._conditions = conditions
        self._progress = progress
        self._redactor = Redactor(agent.name, agent.secrets)
        self._listener: Listener | None = None
        self._staging: StagingServer | None = None
        self._results = store.results(run_id)
        self._usd = sum(each.usage.usd or 0 for each in self._results.values())

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        warm_up()
        in_memory, toxiproxy = self._conditions.is_in_memory(self._agent), self._conditions.profile.toxiproxy
        staging = self._conditions.profile.staging()
        async with (
            nullcontext() if in_memory else listen(self._conditions.listen, toxiproxy) as self._listener,
            connect(staging, self.run_id) if staging else nullcontext() as self._staging,
        ):
            yield

    @property
    def notes(self) -> list[str]:
        if not (self._staging and (left := self._staging.leftovers)):
            return []
        return [
            f"The resources of {counted(len(left), 'trial')} may be left on the staging server ({left[0]}). "
            f"Find them with _tag={RUN_TAG}|{self.run_id}."
        ]

    async def run(self, batch: Sequence[Planned]) -> list[TrialResult]:
        places = range(self.planned, self.planned + len(batch))
        self.planned = places.stop
        due = [pair for pair in zip(places, batch, strict=True) if not self._is_settled(pair[0])]
        if self._progress:
            self._progress.expect(len(due))
        waiting = due[::-1]

        async def work() -> None:
            while waiting and not self._is_spent():
                await self._run_one(*waiting.pop())

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(self._conditions.concurrency, len(due))):
                    group.create_task(work())
        except* OpsevalError as errors:
            raise errors.exceptions[0] from None
        if waiting:
            cap = self._conditions.max_usd
            raise CapReached(
                f"The run stopped at --max-usd {cap:g}: the agent has reported ${self._usd:,.2f}."
            )
        return [self._results[place] for place in places]

    async def _run_one(self, place: int, planned: Planned) -> None:
        for _ in range(1 + self._conditions.reruns):
            trial = await (
                run_graded(planned, self._conditions)
                if isinstance(planned, GradedCase)
                else run_trial(planned, self._agent, self._conditions, self._listener, staging=self._staging)
            )
            self._usd += trial.result.usage.usd or 0
            if trial.result.verdict != "error" or self._is_spent():
                break
        # In a thread, since a wait for another run's lock must not hold up this run's agents.
        # Shielded, so that Ctrl-C loses no trial that is waiting for its turn.
        await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, self._save, place, trial))
        self._results[place] = trial.result
        if self._progress:
            self._progress.saved(self.run_id, trial.result)

    def _save(self, place: int, trial: Trial) -> None:
        self.store.save(self.run_id, place, *self._redactor.trial(trial.result, trial.evidence))

    def _is_settled(self, place: int) -> bool:
        return place in self._results and self._results[place].verdict != "error"

    def _is_spent(self) -> bool:
        return self._conditions.max_usd is not None and round(self._usd, 9) >= self._conditions.max_usd
