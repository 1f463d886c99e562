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
    """One worker, and the orders that it holds."""

    def __init__(self, job: WorkerSetup) -> None:
        self.held: dict[int, WorkerReply] = {}
        self.is_alive = True
        self._worker = Worker(job.config.plugins)
        self._outbox = asyncio.Queue[WorkerSetup | TrialMessage]()
        self._outbox.put_nowait(job)
        self._sending = asyncio.create_task(self._send())
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._worker.connection.fileno(), self._receive)

    async def perform(self, ticket: TrialMessage) -> FinishedTrial | OpsevalError:
        self.held[ticket.place] = self._loop.create_future()
        self._outbox.put_nowait(ticket)
        return await self.held[ticket.place]

    async def stop(self) -> None:
        self._end(WorkerLost())
        await asyncio.to_thread(self._worker.stop)

    async def _send(self) -> None:
        """In a thread, since a worker that is starting reads nothing."""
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
            settle(self.held.pop(message.row.place), message)

    def _end(self, cause: OpsevalError) -> None:
        if self.is_alive:
            self.is_alive = False
            self._loop.remove_reader(self._worker.connection.fileno())
            self._sending.cancel()
        for answer in self.held.values():
            settle(answer, cause)


class ProcessExecutor(Executor):
    def __init__(self, job: WorkerSetup) -> None:
        self._job = job
        self._hands: list[_BusyWorker] = []
        self._stopping: list[asyncio.Task[None]] = []

    @property
    def capacity(self) -> int:
        return self._job.conditions.workers * self._job.conditions.concurrency

    async def perform(self, order: TrialRequest) -> FinishedTrial:
        for hand in [each for each in self._hands if not each.is_alive]:
            self._hands.remove(hand)
            self._stopping.append(asyncio.create_task(hand.stop()))
        if len(self._hands) < self._job.conditions.workers and all(each.held for each in self._hands):
            self._hands.append(_BusyWorker(self._job))
        answer = await min(self._hands, key=lambda each: len(each.held)).perform(TrialMessage.of(order))
        if isinstance(answer, OpsevalError):
            raise answer
        return answer

    async def stop(self) -> None:
        await asyncio.gather(*self._stopping, *(each.stop() for each in self._hands))


@asynccontextmanager
async def in_processes(job: WorkerSetup) -> AsyncIterator[ProcessExecutor]:
    processes = ProcessExecutor(job)
    try:
        yield processes
    finally:
        await processes.stop()
