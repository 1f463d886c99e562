"""Settings for a whole process. The command and its workers make them, and the Python API never does."""

import atexit
import gc
import resource
import signal
import time
from contextlib import suppress
from math import inf

OPEN_FILES = 10_240  # the most that macOS grants. A trial on sockets holds a few.
# Python's 700 has the collector walk each trial's objects many times, which costs a tenth of a run.
YOUNG_OBJECTS = 20_000
CLEAN_UP_SECONDS = 5


class _Interrupter:
    """A signal handler that acts as Ctrl-C does, so that no agent's process is left behind.

    It ignores a quick repeat, which would interrupt the clean-up. `timeout` sends one to the process's group.
    """

    def __init__(self) -> None:
        self._ignores_until = -inf

    def __call__(self, *_: object) -> None:
        if time.monotonic() >= self._ignores_until:
            self._ignores_until = time.monotonic() + CLEAN_UP_SECONDS
            signal.raise_signal(signal.SIGINT)


def expect_users_code() -> None:
    """Lets objects be collected at exit again, since only then are the files of a user's code flushed."""
    atexit.unregister(gc.freeze)


def take_over() -> None:
    """Sets this process's garbage collector, signals and limit of open files for running trials."""
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # or the collections at exit take half a second
    interrupter = _Interrupter()
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, interrupter)
    # A shell's background job starts with it ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        if 0 <= soft < OPEN_FILES:
            wanted = OPEN_FILES if hard < 0 else min(OPEN_FILES, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
