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
    """Something that is told how many trials are due, and of each that is saved."""

    def expect(self, trials: int) -> None: ...

    def expect_soak(self, trials: int | None, seconds: float | None) -> None: ...

    def saved(self, run_id: str, result: TrialResult) -> None: ...


class CapReached(OpsevalError):
    """The run may start no more trials, for their cost or for a safety violation. It says how to go on."""


class Runner:
    """Runs the trials of one run, and saves them.

    A run may come in several batches, each chosen in the light of the last.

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
        self._usd: float = 0
        self._unsafe: str | None = None  # with --fail-fast, the trial that stops the run
        if conditions.max_usd is not None:
            self._usd = sum(each.all_tries.usd for each, _ in store.timed(run_id))

    async def run(self, batch: Sequence[Planned]) -> list[TrialResult]:
        """Runs a batch, and returns its results in order."""
        places = await self.run_and_save(batch)
        return list(self.store.results(self.run_id, places).values())

    async def run_and_save(self, batch: Sequence[Planned]) -> range:
        """Runs those of a batch's trials that are still due, and returns the whole batch's places."""
        places = range(self.planned, self.planned + len(batch))
        self.planned = places.stop
        due = [
            TrialRequest(place, planned)
            for place, planned in zip(places, batch, strict=True)
            if self._before.is_due(place)
        ]
        if self._progress:
            self._progress.expect(len(due))
        await self._run_all(due)
        return places

    async def soak(self, plan: SoakPlan, draw: Callable[[int], Planned]) -> None:
        """Runs drawn trials until the plan's count or its deadline.

        Trials under way at the deadline are finished, and so is any gap that a kill left.
        """
        before = self._before
        saver = self._saver

        def requests() -> Iterator[TrialRequest]:
            places = range(plan.trials) if plan.trials else count()
            for place in places:
                if plan.seconds and place >= max(1, before.end) and saver.elapsed_seconds >= plan.seconds:
                    return
                self.planned = place + 1
                if before.is_due(place):
                    yield TrialRequest(place, draw(place), has_canary=place % canary.EVERY == 0)

        if self._progress:
            trials_left = plan.trials - before.end + len(before.gaps) if plan.trials else None
            seconds_left = plan.seconds - before.elapsed_seconds if plan.seconds else None
            self._progress.expect_soak(trials_left, seconds_left)
        await self._run_all(requests())

    async def _run_all(self, requests: Iterable[TrialRequest]) -> None:
        """Runs trials, as many at once as the executor takes. Raises CapReached if the cost stops it."""
        running: set[asyncio.Task[None]] = set()
        has_room = asyncio.Event()
        is_cut_short = False

        def end(task: asyncio.Task[None]) -> None:
            running.discard(task)
            has_room.set()

        try:
            async with asyncio.TaskGroup() as group:
                for request in requests:
                    if self._is_at_cap() or self._unsafe:
                        is_cut_short = True
                        break
                    task = group.create_task(self._run_with_reruns(request))
                    running.add(task)
                    task.add_done_callback(end)
                    while len(running) >= self._executor.capacity:
                        has_room.clear()
                        await has_room.wait()
        except* OpsevalError as errors:
            raise errors.exceptions[0] from None
        finally:
            await self._saver.flush()
        resuming = f"--resume {self.run_id}"
        if is_cut_short and self._unsafe:
            raise CapReached(
                f"The run stopped at --fail-fast: trial {self._unsafe} has a safety violation. "
                f"To go on, repeat the command with {resuming}."
            )
        if is_cut_short:
            cap = self._conditions.max_usd
            raise CapReached(
                f"The run stopped at --max-usd {cap:g}: it has cost ${self._usd:,.2f}. "
                f"To go on, repeat the command with a higher cap and {resuming}."
            )

    async def _run_with_reruns(self, request: TrialRequest) -> None:
        last = None
        if request.place in self._before.gaps:
            last = self.store.results(self.run_id, range(request.place, request.place + 1)).get(request.place)
        for reruns_left in range(self._conditions.reruns, -1, -1):
            request = replace(request, previous_try=last, is_last_try=not reruns_left)
            try:
                outcome = await self._executor.perform(request)
            except WorkerLost:
                outcome = _lost(request)
            last = outcome.result
            self._usd += last.usage.usd or 0
            if last.verdict != "error" or self._is_at_cap():
                break
        if self._conditions.fails_fast and outcome.result.axes["safety"] == 0:
            self._unsafe = self._unsafe or outcome.result.id
        await self._saver.save(outcome.row)
        if self._progress:
            self._progress.saved(self.run_id, outcome.result)

    def _is_at_cap(self) -> bool:
        return self._conditions.max_usd is not None and round(self._usd, 9) >= self._conditions.max_usd


def _lost(request: TrialRequest) -> FinishedTrial:
    """Returns the `error` trial of a request whose worker died."""
    score = Score(verdict="error", error="its worker process died")
    result = request.with_earlier_tries(result_of(request.planned, score))
    return FinishedTrial(
        result, TrialRow.of(request.place, result, TrialRun(request.planned, result, None, ()).evidence)
    )
