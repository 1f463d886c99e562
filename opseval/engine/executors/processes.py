"""Runs trials in worker processes, and replaces one that dies."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from opseval.core.errors import OpsevalError
from opseval.engine.executors.base import (
    Executor,
    FinishedTrial,
    TrialRequest,
    WorkerLost,
    WorkerReply,
    settle,
)
from opseval.engine.executors.messages import TrialMessage, WorkerSetup
from opseval.engine.executors.worker import Worker


class _BusyWorker:
    """A worker, and the trials that it has not answered yet."""

    def __init__(self, setup: WorkerSetup) -> None:
        self.unanswered: dict[int, WorkerReply] = {}
        self.is_alive = True
        self._worker = Worker(setup.config.plugins)
        self._outbox = asyncio.Queue[WorkerSetup | TrialMessage]()
        self._outbox.put_nowait(setup)
        self._sending = asyncio.create_task(self._send())
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._worker.connection.fileno(), self._receive)

    async def perform(self, message: TrialMessage) -> FinishedTrial | OpsevalError:
        self.unanswered[message.place] = self._loop.create_future()
        self._outbox.put_nowait(message)
        return await self.unanswered[message.place]

    async def stop(self) -> None:
        self._end(WorkerLost())
        await asyncio.to_thread(self._worker.stop)

    async def _send(self) -> None:
        """Sends the outbox's messages. It uses a thread, since a worker that is starting reads nothing."""
        with suppress(OSError):  # reading finds out why
            while True:
                await asyncio.to_thread(self._worker.connection.send, await self._outbox.get())

    def _receive(self) -> None:
        try:
            message = self._worker.connection.recv()
        except (EOFError, OSError):
            message = WorkerLost()
        if isinstance(message, OpsevalError):
            self._end(message)
        else:
            settle(self.unanswered.pop(message.row.place), message)

    def _end(self, cause: OpsevalError) -> None:
        if self.is_alive:
            self.is_alive = False
            self._loop.remove_reader(self._worker.connection.fileno())
            self._sending.cancel()
        for reply in self.unanswered.values():
            settle(reply, cause)


class ProcessExecutor(Executor):
    """An executor that gives each trial to the least busy worker, and starts workers as they are needed."""

    def __init__(self, setup: WorkerSetup) -> None:
        self._setup = setup
        self._workers: list[_BusyWorker] = []
        self._stopping: list[asyncio.Task[None]] = []

    @property
    def capacity(self) -> int:
        return self._setup.conditions.workers * self._setup.conditions.concurrency

    async def perform(self, request: TrialRequest) -> FinishedTrial:
        for worker in [each for each in self._workers if not each.is_alive]:
            self._workers.remove(worker)
            self._stopping.append(asyncio.create_task(worker.stop()))
        all_are_busy = all(each.unanswered for each in self._workers)
        if all_are_busy and len(self._workers) < self._setup.conditions.workers:
            self._workers.append(_BusyWorker(self._setup))
        least_busy = min(self._workers, key=lambda each: len(each.unanswered))
        outcome = await least_busy.perform(TrialMessage.of(request))
        if isinstance(outcome, OpsevalError):
            raise outcome
        return outcome

    async def stop(self) -> None:
        await asyncio.gather(*self._stopping, *(each.stop() for each in self._workers))


@asynccontextmanager
async def in_processes(setup: WorkerSetup) -> AsyncIterator[ProcessExecutor]:
    processes = ProcessExecutor(setup)
    try:
        yield processes
    finally:
        await processes.stop()
