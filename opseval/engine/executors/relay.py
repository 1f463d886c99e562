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

_idle: dict[Worker, tuple[str, threading.Timer]] = {}  # with its session, and what will stop it
_lock = threading.Lock()


def run_batch(version: str, session: str, plugins: Sequence[str], job: bytes, batch: bytes) -> bytes:
    """The outcomes, less those that a dying process took with it. Dask need know none of opseval's types."""
    if version != __version__:
        raise UsageError(
            f"a Dask worker has opseval {__version__}, and this is {version}; install the same on all"
        )
    tickets: list[TrialMessage] = pickle.loads(batch)
    outcomes: list[FinishedTrial] = []
    with suppress(EOFError, OSError), _borrowed(session, plugins, job) as worker:
        with suppress(OSError):  # reading finds out why
            for ticket in tickets:
                worker.connection.send(ticket)
        while len(outcomes) < len(tickets):
            if not worker.connection.poll(POLL_SECONDS):
                if _is_cancelled():
                    raise EOFError
            elif isinstance(message := worker.connection.recv(), OpsevalError):
                raise type(message)(f"on a Dask worker, in {Path.cwd()}: {message}")
            else:
                outcomes.append(message)
    return pickle.dumps(outcomes)


def release(session: str) -> None:
    _stop(lambda _, its_session: its_session == session)


@contextmanager
def _borrowed(session: str, plugins: Sequence[str], job: bytes) -> Iterator[Worker]:
    with _lock:
        worker = next((each for each, (its_session, _) in _idle.items() if its_session == session), None)
        if worker:
            _idle.pop(worker)[1].cancel()
    is_new, worker = worker is None, worker or Worker(plugins)
    try:
        if is_new:
            worker.connection.send_bytes(job)
        yield worker
    except BaseException:
        worker.stop()
        raise
    timer = threading.Timer(IDLE_SECONDS, _stop, [lambda each, _: each is worker])
    timer.daemon = True
    with _lock:
        _idle[worker] = session, timer
    timer.start()


def _stop(is_meant: Callable[[Worker, str], bool]) -> None:
    with _lock:
        meant = {
            each: _idle.pop(each)[1] for each, (session, _) in list(_idle.items()) if is_meant(each, session)
        }
    for worker, timer in meant.items():
        timer.cancel()
        worker.stop()


def _is_cancelled() -> bool:
    """Dask can't stop a thread, and only marks its task, as when the coordinator has died."""
    from distributed import get_worker

    host = get_worker()
    task = host.state.tasks.get(host.get_current_task())
    return task is None or task.state == "cancelled"
