"""Sees to it that this process leaves no agent and no temporary folder behind, even after `kill -9`.

A small second process reads a pipe from this one. However this one ends, the pipe closes and it cleans up.
"""

import atexit
import json
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_starting = threading.Lock()


class _Cleaner:
    """The second process, and the folder that it removes."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="opseval-"))
        self._process = subprocess.Popen(
            # -P keeps the project's modules from shadowing opseval's own imports.
            (sys.executable, "-P", "-m", __name__, self.folder),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,  # so that a signal to the whole job spares it
        )
        atexit.register(self._stop)

    def tell(self, *message: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # it was killed, which need not end the run
            self._process.stdin.write(f"{json.dumps(message)}\n".encode())

    def _stop(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._process.communicate()


@cache
def _started() -> _Cleaner:
    return _Cleaner()


def _cleaner() -> _Cleaner:
    with _starting:
        return _started()


def temporary_folder() -> tempfile.TemporaryDirectory[str]:
    """Returns a temporary folder that goes with this process at the latest."""
    parent = _cleaner().folder
    parent.mkdir(mode=0o700, exist_ok=True)  # a machine may clear out old folders while a service runs
    return tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True)


@contextmanager
def killed_with_us(mark: str, value: str) -> Iterator[Callable[[int], None]]:
    """If this process dies during the block, kills those whose variable `mark` has this value.

    It yields a function that adds the session which a process leads. In the moment between that process's
    start and the call, only the variable finds it.
    """
    cleaner = _cleaner()
    cleaner.tell(mark, value, 0)
    try:
        yield lambda leader: cleaner.tell(mark, value, leader)
    finally:
        cleaner.tell(mark, value, None)


def _clean_up_after_the_pipe_closes(folder: str) -> None:
    leaders: dict[tuple[str, str], int] = {}
    for line in sys.stdin:
        mark, value, leader = json.loads(line)
        leaders[mark, value] = leader
        if leader is None:
            del leaders[mark, value]
    for (mark, value), leader in leaders.items():
        from opseval.core.descendants import kill_all  # which is seldom needed, and slow to import

        kill_all(leader or None, mark, value)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _clean_up_after_the_pipe_closes(sys.argv[1])
