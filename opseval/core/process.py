"""Settings for a whole process. The command and its workers make them, and the Python API never does."""

import atexit
import gc
import resource
import signal
from contextlib import suppress

OPEN_FILES = 10_240  # the most that macOS grants. A trial on sockets holds a few.
# Python's 700 has the collector walk each trial's objects many times, which costs a tenth of a run.
YOUNG_OBJECTS = 20_000


def expect_users_code() -> None:
    """Lets objects be collected at exit again, since only then are the files of a user's code flushed."""
    atexit.unregister(gc.freeze)


def take_over() -> None:
    """Sets this process's garbage collector, signals and limit of open files for running trials."""
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # or the collections at exit take half a second
    for number in (signal.SIGTERM, signal.SIGHUP):
        # As Ctrl-C does, so that no agent's process is left behind.
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    # A shell's background job starts with it ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        if 0 <= soft < OPEN_FILES:
            wanted = OPEN_FILES if hard < 0 else min(OPEN_FILES, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
