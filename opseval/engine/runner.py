"""Hands trials to an executor, tries again those that end in an error, and saves each as it ends."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Protocol

from opseval.core.errors import OpsevalError
from opseval.core.results import Score, TrialResult
from opseval.engine import canary
from opseval.engine.executors.base import Executor, FinishedTrial, TrialRequest, WorkerLost
from opseval.engine.plan import Conditions, Planned
from opseval.engine.saver import Saver
from opseval.engine.trial import TrialRun, result_of
from opseval.store.plans import SoakPlan
from opseval.store.store import Store, TrialRow


class ProgressListener(Protocol):
    def expect(self, trials: int) -> None: ...

    def expect_soak(self, trials: int | None, seconds: float | None) -> None: ...

    def saved(self, run_id: str, result: TrialResult) -> None: ...


class CapReached(OpsevalError):
    """The agent has reported as much cost as the run may spend."""


class Runner:
    """A run may come in several batches, each chosen in the light of the last.

    A trial is known by its place in the run, so a run that resumes and asks for the same batches gets the
    stored results back, and runs only what is missing.
    """

    def __init__(
        self,
        store: Store,
        run_id: str,
        executor: Executor,
        conditions: Conditions,
        progress: ProgressListener | None,
    ) -> None:
        self.store = store
        self.run_id = run_id
        self.planned = 0
        self._executor = executor
        self._conditions = conditions
        self._progress = progress
        self._before = store.progress(run_id)
        self._saver = Saver(store, run_id, self._before.elapsed_seconds, executor.capacity)
        costed = () if conditions.max_usd is None else store.timed(run_id)
        self._usd = sum(each.all_tries.usd for each, _ in costed)

    async def run(self, batch: Sequence[Planned]) -> list[TrialResult]:
        places = await self.carry(batch)
        return list(self.store.results(self.run_id, places).values())

    async def carry(self, batch: Sequence[Planned]) -> range:
        places = range(self.planned, self.planned + len(batch))
        self.planned = places.stop
        due = [
            TrialRequest(*pair) for pair in zip(places, batch, strict=True) if self._before.is_due(pair[0])
        ]
        if self._progress:
            self._progress.expect(len(due))
        await self._carry(due)
        return places

    async def soak(self, plan: SoakPlan, draw: Callable[[int], Planned]) -> None:
        """Trials under way at the deadline are finished, and so is any gap that a kill left."""
        before, saver = self._before, self._saver

        def orders() -> Iterator[TrialRequest]:
            for place in range(plan.trials) if plan.trials else count():
                if plan.seconds and place >= max(1, before.end) and saver.elapsed_seconds >= plan.seconds:
                    return
                self.planned = place + 1
                if before.is_due(place):
                    yield TrialRequest(place, draw(place), has_canary=place % canary.EVERY == 0)

        if self._progress:
            trials = plan.trials and plan.trials - before.end + len(before.gaps)
            self._progress.expect_soak(trials, plan.seconds and plan.seconds - before.elapsed_seconds)
        await self._carry(orders())

    async def _carry(self, orders: Iterable[TrialRequest]) -> None:
        running, room, is_cut_short = set[asyncio.Task[None]](), asyncio.Event(), False

        def end(task: asyncio.Task[None]) -> None:
            running.discard(task)
            room.set()

        try:
            async with asyncio.TaskGroup() as group:
                for order in orders:
                    if is_cut_short := self._is_spent():
                        break
                    running.add(task := group.create_task(self._settle(order)))
                    task.add_done_callback(end)
                    while len(running) >= self._executor.capacity:
                        room.clear()
                        await room.wait()
        except* OpsevalError as errors:
            raise errors.exceptions[0] from None
        finally:
            await self._saver.flush()
        if is_cut_short:
            cap = self._conditions.max_usd
            raise CapReached(
                f"The run stopped at --max-usd {cap:g}: the agent has reported ${self._usd:,.2f}."
            )

    async def _settle(self, order: TrialRequest) -> None:
        last = None
        if order.place in self._before.gaps:
            last = self.store.results(self.run_id, range(order.place, order.place + 1)).get(order.place)
        for reruns_left in range(self._conditions.reruns, -1, -1):
            order = replace(order, after=last, is_last_try=not reruns_left)
            try:
                outcome = await self._executor.perform(order)
            except WorkerLost:
                outcome = _lost(order)
            last = outcome.result
            self._usd += last.usage.usd or 0
            if last.verdict != "error" or self._is_spent():
                break
        await self._saver.save(outcome.row)
        if self._progress:
            self._progress.saved(self.run_id, outcome.result)

    def _is_spent(self) -> bool:
        return self._conditions.max_usd is not None and round(self._usd, 9) >= self._conditions.max_usd


def _lost(order: TrialRequest) -> FinishedTrial:
    earned = Score(verdict="error", error="its worker process died")
    result = order.completing(result_of(order.planned, earned))
    return FinishedTrial(
        result, TrialRow.of(order.place, result, TrialRun(order.planned, result, None, ()).evidence)
    )
