"""Saves trials as they end. Those that end during one transaction, or just after it, share the next."""

import asyncio
import time

from opseval.store.store import BATCH, Store, TrialRow

# A transaction costs a tenth of a built-in agent's trial, so a crowd of trials waits a moment to share one.
REST_SECONDS_EACH = 0.005
MAX_REST_SECONDS = 0.2


class Saver:
    """A queue of one run's rows, which it saves in batches."""

    def __init__(self, store: Store, run_id: str, elapsed_seconds: float, at_once: int) -> None:
        self._rest_seconds = min(REST_SECONDS_EACH * (at_once - 1), MAX_REST_SECONDS)
        self._rested_at = 0.0
        self._store = store
        self._run_id = run_id
        self._started = time.monotonic() - elapsed_seconds
        self._waiting: list[tuple[TrialRow, asyncio.Future[Exception | None]]] = []
        self._saving: asyncio.Task[None] | None = None

    @property
    def elapsed_seconds(self) -> float:
        """The run's running time, with that before it was resumed."""
        return time.monotonic() - self._started

    async def save(self, row: TrialRow) -> None:
        """Saves a row, even if this call is cancelled, so that Ctrl-C loses no trial."""
        saved: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((row, saved))
        if self._saving is None or self._saving.done():
            self._saving = asyncio.create_task(self._drain())
        error = await asyncio.shield(saved)
        if error:
            raise error

    async def flush(self) -> None:
        if self._saving:
            await self._saving

    async def _drain(self) -> None:
        while self._waiting:
            if len(self._waiting) < BATCH:
                await asyncio.sleep(self._rested_at - time.monotonic())
            batch = self._waiting[:BATCH]
            self._waiting = self._waiting[BATCH:]
            problem = None
            try:  # in a thread, since a wait for another run's lock must not hold up this run's agents
                await asyncio.to_thread(
                    self._store.save, self._run_id, [row for row, _ in batch], self.elapsed_seconds
                )
            except Exception as error:
                problem = error
            self._rested_at = time.monotonic() + self._rest_seconds
            for _, saved in batch:
                saved.set_result(problem)
