"""Settings for a whole process. The command and its workers make them, and the Python API never does."""

import gc
import resource
import signal
from contextlib import suppress

YOUNG_OBJECTS = 50_000  # Python's default, 700, has it collect hundreds of times in each trial
OPEN_FILES = 10_240  # the most that macOS grants. A trial on sockets holds a few.


def take_over() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        # As Ctrl-C does, so that no agent's process is left behind.
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    # A shell's background job starts with it ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    collect_seldom()
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        if 0 <= soft < OPEN_FILES:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (OPEN_FILES if hard < 0 else min(OPEN_FILES, hard), hard)
            )


def collect_seldom() -> None:
    gc.set_threshold(YOUNG_OBJECTS, 2, 2)
