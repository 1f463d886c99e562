"""Runs a child process, captures its output, and leaves none of its descendants behind."""

import asyncio
import codecs
import subprocess
from collections.abc import Callable, Mapping, Sequence

from opseval.core.descendants import kill_all
from opseval.core.leftovers import killed_with_us
from opseval.proxy.endpoint import TrafficLimitExceeded

MAX_LOG_BYTES = 16 * 2**20
DRAIN_SECONDS = 1


class _Output(asyncio.SubprocessProtocol):
    """A child's output, which it passes on as text as it arrives."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self.over = asyncio.Event()  # the child has exited, or has printed too much
        self.closed = asyncio.Event()
        self.size = 0
        self._log = log
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.size += len(data)
        if self.size > MAX_LOG_BYTES:
            self.over.set()
        else:
            self._log(self._decoder.decode(data))

    def process_exited(self) -> None:
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def flush(self) -> None:
        self._log(self._decoder.decode(b"", final=True))


async def run(
    argv: Sequence[str], environment: Mapping[str, str], mark: str, log: Callable[[str], None]
) -> int:
    """Runs a command, and returns its exit status.

    `mark` names a variable whose value only this process and its descendants have.
    """
    with killed_with_us(mark, environment[mark]) as add_session:
        transport, output = await asyncio.get_running_loop().subprocess_exec(
            lambda: _Output(log),
            *argv,
            env=environment,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            add_session(transport.get_pid())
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
