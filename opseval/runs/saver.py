"""Saves trials as they end. Those that end during one transaction share the next."""

import asyncio
import time

from opseval.store.store import BATCH, Row, Store


class Saver:
    def __init__(self, store: Store, run_id: str, elapsed_seconds: float) -> None:
        self._store = store
        self._run_id = run_id
        self._started = time.monotonic() - elapsed_seconds
        self._waiting: list[tuple[Row, asyncio.Future[Exception | None]]] = []
        self._saving: asyncio.Task[None] | None = None

    @property
    def elapsed_seconds(self) -> float:
        """The run's running time, with that before it was resumed."""
        return time.monotonic() - self._started

    async def save(self, row: Row) -> None:
        """The row is saved even if this is cancelled, so that Ctrl-C loses no trial."""
        saved: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((row, saved))
        if self._saving is None or self._saving.done():
            self._saving = asyncio.create_task(self._drain())
        if error := await asyncio.shield(saved):
            raise error

    async def flush(self) -> None:
        if self._saving:
            await self._saving

    async def _drain(self) -> None:
        while self._waiting:
            batch, self._waiting, problem = self._waiting[:BATCH], self._waiting[BATCH:], None
            try:  # in a thread, since a wait for another run's lock must not hold up this run's agents
                await asyncio.to_thread(
                    self._store.save, self._run_id, [row for row, _ in batch], self.elapsed_seconds
                )
            except Exception as error:
                problem = error
            for _, saved in batch:
                saved.set_result(problem)
