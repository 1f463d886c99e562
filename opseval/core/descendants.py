"""Kills a process with all that it started."""

import os
import signal
from contextlib import suppress

import psutil

KILL_ROUNDS = 5  # a process may fork while we look for it


def kill_all(leader: int | None, mark: str, value: str) -> None:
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
        if leader:
            with suppress(OSError):
                os.killpg(leader, signal.SIGKILL)
        if not found:
            return
        for process in found:
            with suppress(psutil.Error):
                process.kill()
