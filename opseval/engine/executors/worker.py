"""A worker process: takes a setup and then trials over a socket, and sends back each as it ends.

When the socket closes, for whatever reason, it stops its agents and exits.
"""

import asyncio
import os
import pickle
import secrets
import socket
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from opseval.agents.base import Agent
from opseval.core.descendants import kill_all
from opseval.core.errors import OpsevalError
from opseval.core.leftovers import temporary_folder
from opseval.core.process import take_over
from opseval.core.registry import add_project_plugins, registry
from opseval.engine.executors.base import FinishedTrial
from opseval.engine.executors.local import locally
from opseval.engine.executors.messages import TrialMessage, WorkerSetup
from opseval.workflows.scenario import Scenario

STOP_SECONDS = 20
MARK = "_OPSEVAL_WORKER"  # agents inherit it
WorkerOutcome = FinishedTrial | OpsevalError
# -P keeps the project's modules from shadowing opseval's own imports.
COMMAND = (sys.executable, "-P", "-c", f"from {__name__} import main; main()")


class Worker:
    """A worker process, as the coordinator holds it."""

    def __init__(self, plugins: Sequence[str]) -> None:
        self._mark = secrets.token_hex()
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                COMMAND,
                stdin=theirs.fileno(),
                stdout=2,
                env=os.environ | {MARK: self._mark},
                start_new_session=True,  # so that Ctrl-C reaches it only through `stop`
            )
        self.connection: Connection[object, WorkerOutcome] = Connection(ours.detach())
        self.connection.send(plugins)

    def stop(self) -> None:
        self.connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(STOP_SECONDS)
        kill_all(self._process.pid, MARK, self._mark)  # with the agents that a killed worker left
        self._process.wait()


def main() -> None:
    take_over()
    connection: Connection[WorkerOutcome, WorkerSetup | TrialMessage] = Connection(0)
    with (
        suppress(EOFError, ConnectionError, KeyboardInterrupt),
        temporary_folder() as folder,
    ):
        try:
            # They come first, since the setup may hold the effects of these plug-ins.
            add_project_plugins(pickle.loads(connection.recv_bytes()), Path())
            registry()
            setup = connection.recv()
            assert isinstance(setup, WorkerSetup)
            scenarios = setup.unpack(Path(folder))  # first, since the agent's settings may name their systems
            asyncio.run(_serve(connection, setup, setup.attached(), scenarios))
        except OpsevalError as error:
            connection.send(error)


async def _serve(
    connection: "Connection[WorkerOutcome, WorkerSetup | TrialMessage]",
    setup: WorkerSetup,
    agent: Agent,
    scenarios: dict[str, Scenario],
) -> None:
    """Runs each trial that arrives, until the socket closes."""
    loop = asyncio.get_running_loop()
    slots = asyncio.Semaphore(setup.conditions.concurrency)
    inbox = asyncio.Queue[WorkerSetup | TrialMessage | None]()

    def receive() -> None:
        try:
            inbox.put_nowait(connection.recv())
        except (EOFError, OSError):
            loop.remove_reader(connection.fileno())
            inbox.put_nowait(None)

    async def perform(message: TrialMessage) -> None:
        async with slots:
            outcome = await local.perform(message.to_request(scenarios))
        await loop.run_in_executor(sender, connection.send, outcome)  # a busy coordinator holds up no agent

    with ThreadPoolExecutor(1) as sender:
        try:
            async with locally(setup.run_id, agent, setup.conditions) as local, asyncio.TaskGroup() as group:
                loop.add_reader(connection.fileno(), receive)
                while isinstance(message := await inbox.get(), TrialMessage):
                    group.create_task(perform(message))
                raise EOFError
        except* (OpsevalError, EOFError, ConnectionError) as errors:
            raise errors.exceptions[0] from None
