"""Runs trials on a Dask cluster, a batch to a task."""

import asyncio
import logging
import pickle
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from math import ceil
from typing import Any

from opseval import __version__
from opseval.core.errors import Inconclusive, OpsevalError, UsageError
from opseval.engine.executors import relay
from opseval.engine.executors.base import (
    Executor,
    FinishedTrial,
    TrialRequest,
    WorkerLost,
    WorkerReply,
    settle,
)
from opseval.engine.executors.messages import TrialMessage, WorkerSetup

try:
    import distributed
except ImportError:
    raise UsageError("--cluster needs Dask; run: pip install distributed") from None

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 120
RECOUNT_SECONDS = 1
GATHER_SECONDS = 0.02  # for trials that come together to share a batch
BUILT_IN_ROUNDS = 4  # a built-in agent's trial is too short to be worth a task of its own


class ClusterExecutor(Executor):
    """An executor that sends trials to Dask's workers in batches."""

    def __init__(self, client: Any, setup: WorkerSetup, is_built_in: bool) -> None:
        self.run_token = secrets.token_hex(8)
        self._client = client
        self._plugins = setup.config.plugins
        # A task and not scattered data, so that Dask can make it again for a worker that replaces a dead one.
        self._setup = client.submit(bytes, pickle.dumps(setup), key=f"opseval-job-{self.run_token}")
        self._batch_size = setup.conditions.concurrency * (BUILT_IN_ROUNDS if is_built_in else 1)
        self._batches_each = 2 if is_built_in else 1  # for a thread, so that it never waits for the next
        self._threads = 0
        self._waiting: list[tuple[TrialMessage, WorkerReply]] = []
        self._unanswered: set[WorkerReply] = set()
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def capacity(self) -> int:
        return max(1, self._threads) * self._batch_size * self._batches_each

    async def perform(self, request: TrialRequest) -> FinishedTrial:
        reply: WorkerReply = asyncio.get_running_loop().create_future()
        if not self._waiting:
            asyncio.get_running_loop().call_later(GATHER_SECONDS, self._dispatch)
        self._waiting.append((TrialMessage.of(request), reply))
        self._unanswered.add(reply)
        reply.add_done_callback(self._unanswered.discard)
        outcome = await reply
        if isinstance(outcome, OpsevalError):
            raise outcome
        return outcome

    async def watch_workers(self) -> None:
        """Keeps counting threads as workers come and go, and gives up on the trials if none is left."""
        loop = asyncio.get_running_loop()
        last_seen = loop.time()
        while True:
            await self.count_threads()
            if self._threads:
                last_seen = loop.time()
            elif self._client.status == "closed" or loop.time() - last_seen > NO_WORKER_SECONDS:
                problem = "its scheduler is gone" if self._client.status == "closed" else "it has no worker"
                for reply in list(self._unanswered):
                    settle(reply, Inconclusive(f"the cluster can't go on, since {problem}"))
            await asyncio.sleep(RECOUNT_SECONDS)

    def stop(self) -> None:
        self._waiting.clear()
        for task in self._tasks:
            task.cancel()

    async def count_threads(self) -> None:
        try:
            self._threads = sum((await self._client.nthreads()).values())
        except (OSError, AttributeError):  # a client that has lost its scheduler has none to ask
            self._threads = 0

    def _dispatch(self) -> None:
        """Sends the waiting trials, in more batches than they fill if threads are idle."""
        waiting = self._waiting
        self._waiting = []
        idle_threads = self._threads - len(self._tasks)
        batches = max(ceil(len(waiting) / self._batch_size), min(len(waiting), idle_threads))
        for number in range(batches):
            task = asyncio.create_task(self._send(waiting[number::batches]))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _send(self, batch: list[tuple[TrialMessage, WorkerReply]]) -> None:
        messages = pickle.dumps([message for message, _ in batch])
        outcomes = []
        cause: OpsevalError = WorkerLost()
        try:
            task = self._client.submit(
                relay.run_batch, __version__, self.run_token, self._plugins, self._setup, messages, pure=False
            )
            outcomes = pickle.loads(await task)
        except OpsevalError as error:
            cause = error
        except distributed.KilledWorker:
            pass  # Dask has already tried it on other workers
        except (Exception, asyncio.CancelledError) as error:
            cause = Inconclusive(f"the cluster failed a batch, with {type(error).__name__}: {error}")
        by_place = {each.row.place: each for each in outcomes}
        for message, reply in batch:
            settle(reply, by_place.get(message.place, cause))


@asynccontextmanager
async def on_cluster(setup: WorkerSetup, is_built_in: bool) -> AsyncIterator[ClusterExecutor]:
    """Yields an executor that is connected to the Dask scheduler."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # opseval reports each failure itself
    address = setup.conditions.cluster
    try:
        client = await distributed.Client(
            address, asynchronous=True, timeout=CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise UsageError(
            f"can't reach a Dask scheduler at {address} ({str(error)[:200]}); write it like tcp://127.0.0.1:8786"
        ) from None
    async with client:
        cluster = ClusterExecutor(client, setup, is_built_in)
        await cluster.count_threads()
        counting = asyncio.create_task(cluster.watch_workers())
        try:
            yield cluster
        finally:
            counting.cancel()
            cluster.stop()
            with suppress(Exception):  # idle processes also end by themselves
                await asyncio.wait_for(client.run(relay.release, cluster.run_token), CONNECT_SECONDS)
