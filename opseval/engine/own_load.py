"""Measures how long one trial's own agent held up the event loop."""

import gc
import time
import types
from collections.abc import Callable, Coroutine, Generator, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

HEAVY_SECONDS = 0.05  # of CPU in one stretch, which no ordinary request takes
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class OwnLoad:
    """The CPU time that went to an agent's log, and to its heavy requests. Garbage collection is left out."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def add_if_heavy(self, seconds: float) -> None:
        """Counts a stretch of work that was timed elsewhere, if it is longer than any ordinary one."""
        if seconds > HEAVY_SECONDS:
            self.seconds += seconds

    def of_log(self, write: Callable[[str], None]) -> Callable[[str], None]:
        """Returns the function, with all its time counted."""

        def counted(text: str) -> None:
            with self._counting(least_seconds=0):
                write(text)

        return counted

    def of_requests(
        self, handle: Callable[Arguments, Coroutine[Any, Any, Result]]
    ) -> Callable[Arguments, Coroutine[Any, Any, Result]]:
        """Returns the handler, with each heavy stretch between two of its waits counted."""

        async def counted(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
            return await self._in_stretches(handle(*arguments, **named))

        return counted

    @types.coroutine
    def _in_stretches(self, coroutine: Coroutine[Any, Any, Result]) -> Generator[Any, Any, Result]:
        error: BaseException | None = None
        while True:
            try:
                with self._counting(HEAVY_SECONDS):
                    awaited = coroutine.throw(error) if error else coroutine.send(None)
            except StopIteration as stop:
                return stop.value  # type: ignore[no-any-return]
            error = None
            try:
                yield awaited
            except BaseException as thrown:  # such as a cancellation, which is the handler's to meet
                error = thrown

    @contextmanager
    def _counting(self, least_seconds: float) -> Iterator[None]:
        was_collecting = gc.isenabled()
        gc.disable()
        started = time.thread_time()
        try:
            yield
        finally:
            spent = time.thread_time() - started
            if was_collecting:
                gc.enable()
            if spent > least_seconds:
                self.seconds += spent
