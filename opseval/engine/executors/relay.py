"""What runs on a Dask worker. Each of its threads passes batches on to a worker process of its own.

So trials have a whole event loop and a whole core, and Dask's own heartbeat never waits for them.
"""

import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from opseval import __version__
from opseval.core.errors import OpsevalError, UsageError
from opseval.engine.executors.base import FinishedTrial
from opseval.engine.executors.messages import TrialMessage
from opseval.engine.executors.worker import Worker

IDLE_SECONDS = 30  # after which a process ends, even if its coordinator never said so
POLL_SECONDS = 1

_idle: dict[Worker, tuple[str, threading.Timer]] = {}  # with its run's token, and what will stop it
_lock = threading.Lock()


def run_batch(version: str, run_token: str, plugins: Sequence[str], setup: bytes, batch: bytes) -> bytes:
    """Runs a batch, and returns its outcomes, less those that a dying process took with it.

    Both are pickled, so that Dask need know none of opseval's types.
    """
    if version != __version__:
        raise UsageError(
            f"a Dask worker has opseval {__version__}, and this is {version}; install the same on all"
        )
    messages: list[TrialMessage] = pickle.loads(batch)
    outcomes: list[FinishedTrial] = []
    with suppress(EOFError, OSError), _borrowed(run_token, plugins, setup) as worker:
        with suppress(OSError):  # reading finds out why
            for message in messages:
                worker.connection.send(message)
        while len(outcomes) < len(messages):
            if worker.connection.poll(POLL_SECONDS):
                outcome = worker.connection.recv()
                if isinstance(outcome, OpsevalError):
                    raise type(outcome)(f"on a Dask worker, in {Path.cwd()}: {outcome}")
                outcomes.append(outcome)
            elif _is_cancelled():
                raise EOFError
    return pickle.dumps(outcomes)


def release(run_token: str) -> None:
    """Stops a run's idle processes."""
    _stop_idle(lambda _, its_token: its_token == run_token)


@contextmanager
def _borrowed(run_token: str, plugins: Sequence[str], setup: bytes) -> Iterator[Worker]:
    """Yields one of the run's idle processes, or a new one, and keeps it for the next batch."""
    with _lock:
        worker = next((each for each, (its_token, _) in _idle.items() if its_token == run_token), None)
        if worker:
            _idle.pop(worker)[1].cancel()
    is_new = worker is None
    if worker is None:
        worker = Worker(plugins)
    try:
        if is_new:
            worker.connection.send_bytes(setup)
        yield worker
    except BaseException:
        worker.stop()
        raise
    timer = threading.Timer(IDLE_SECONDS, _stop_idle, [lambda each, _: each is worker])
    timer.daemon = True
    with _lock:
        _idle[worker] = run_token, timer
    timer.start()


def _stop_idle(is_meant: Callable[[Worker, str], bool]) -> None:
    with _lock:
        meant = {
            each: _idle.pop(each)[1]
            for each, (run_token, _) in list(_idle.items())
            if is_meant(each, run_token)
        }
    for worker, timer in meant.items():
        timer.cancel()
        worker.stop()


def _is_cancelled() -> bool:
    """Whether Dask has cancelled this task, as when the coordinator has died. It can't stop a thread."""
    from distributed import get_worker

    host = get_worker()
    task = host.state.tasks.get(host.get_current_task())
    return task is None or task.state == "cancelled"
