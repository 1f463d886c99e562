"""Runs a child process, captures its output, and leaves none of its descendants behind."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import psutil

from opseval.proxy.endpoint import TrafficLimitExceeded

MAX_LOG_BYTES = 16 * 2**20
DRAIN_SECONDS = 1
KILL_ROUNDS = 5  # a process may fork while we look for it


class _Output(asyncio.SubprocessProtocol):
    """A child's output. It is logged in whole lines, so that no secret or marker is split in two."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self.over = asyncio.Event()  # the child has exited, or has printed too much
        self.closed = asyncio.Event()
        self.size = 0
        self._log = log
        self._unfinished = bytearray()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.size += len(data)
        if self.size > MAX_LOG_BYTES:
            self.over.set()
            return
        lines, newline, rest = data.rpartition(b"\n")
        self._unfinished += lines + newline
        if newline:
            self.flush()
        self._unfinished += rest

    def process_exited(self) -> None:
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def flush(self) -> None:
        if self._unfinished:
            self._log(self._unfinished.decode(errors="replace"))
            self._unfinished.clear()


async def run(
    argv: Sequence[str], environment: Mapping[str, str], mark: str, log: Callable[[str], None]
) -> int:
    """Runs a command, and returns its exit status.

    `mark` names a variable whose value only this process and its descendants have.
    """
    transport, output = await asyncio.get_running_loop().subprocess_exec(
        lambda: _Output(log),
        *argv,
        env=environment,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    try:
        await output.over.wait()
    finally:
        kill_all(transport.get_pid(), mark, environment[mark])
        try:
            await asyncio.wait_for(output.closed.wait(), DRAIN_SECONDS)
        except TimeoutError:
            pass  # something that we can't find still holds the pipe
        finally:
            output.flush()
            transport.close()
    if output.size > MAX_LOG_BYTES:
        raise TrafficLimitExceeded(f"it printed more than {MAX_LOG_BYTES // 2**20} MB")
    return transport.get_returncode() or 0


def kill_all(leader: int, mark: str, value: str) -> None:
    """Kills a session's processes, their descendants, and any whose variable `mark` has this value.

    Browsers and daemons leave the process group, but they keep their parent or their environment.
    """
    for _ in range(KILL_ROUNDS):
        found: set[psutil.Process] = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.status() != psutil.STATUS_ZOMBIE and (
                    os.getsid(process.pid) == leader or process.environ().get(mark) == value
                ):
                    found.update((process, *process.children(recursive=True)))
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)
        if not found:
            return
        for process in found:
            with suppress(psutil.Error):
                process.kill()
