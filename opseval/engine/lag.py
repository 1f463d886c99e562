"""Keeps opseval's own load from failing an agent: holds new trials back, and knows which it kept waiting."""

import asyncio
import time
from collections.abc import AsyncIterator, Container
from contextlib import asynccontextmanager
from dataclasses import dataclass
from math import inf

from opseval.core.results import Score

TURNS = 8  # of the event loop, about as many as a request and its reply take
PROBE_SECONDS = 0.05
BUSY_SECONDS = 0.05  # above this no trial starts
SPOILING_SECONDS = 0.5  # a third of the built-in agents' shortest timeout
MAX_OWN_LOAD_SECONDS = SPOILING_SECONDS / 2  # of CPU. An agent that costs more is excused no lag.
INFLATING_SHARE = 0.05  # of a passed trial's seconds, past which it is worth running again
BACKLOG_SECONDS = 0.25  # in which the requests that waited are served


class LagWatch:
    """A running measure of lag, which is how long a request would take if it cost nothing itself."""

    def __init__(self) -> None:
        self._admission = asyncio.Lock()
        self._running = 0
        self._due = time.monotonic()  # when the probe under way should have ended
        self._last_seconds = 0.0  # of the latest lag that could change a score
        self._last_ended = 0.0

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Measures lag while the block runs."""
        self._due = time.monotonic()
        probing = asyncio.create_task(self._probe())
        try:
            yield
        finally:
            probing.cancel()

    @asynccontextmanager
    async def admitted(self) -> AsyncIterator[None]:
        """Waits until a trial may start, and counts it as running during the block.

        Trials start one at a time, and only while lag is low, so that each one's load shows before the next.
        """
        async with self._admission:
            while self._running and await _measure_lag() > BUSY_SECONDS:
                await asyncio.sleep(PROBE_SECONDS)
            self._running += 1
        try:
            yield
        finally:
            self._running -= 1

    def seconds(self) -> float:
        """Returns the lag that a request being served now has met."""
        now = time.monotonic()
        has_backlog = now - self._last_ended < BACKLOG_SECONDS
        return max(now - self._due, self._last_seconds if has_backlog else 0.0)

    async def _probe(self) -> None:
        while True:
            await _measure_lag()
            now = time.monotonic()
            if now - self._due > SPOILING_SECONDS:
                self._last_seconds = now - self._due
                self._last_ended = now
            self._due = now + PROBE_SECONDS
            await asyncio.sleep(PROBE_SECONDS)


async def _measure_lag() -> float:
    started = time.monotonic()
    for _ in range(TURNS):
        await asyncio.sleep(0)
    return time.monotonic() - started


@dataclass(frozen=True)
class LagGuard:
    """Keeps lag from deciding one try at a trial."""

    watch: LagWatch
    is_last_try: bool

    def seconds(self, since_seconds: float) -> float:
        """Returns the lag that a trial which began that long ago meets now, or 0 if it can't matter."""
        seconds = min(self.watch.seconds(), since_seconds)
        return seconds if seconds > SPOILING_SECONDS else 0

    def void_if_affected(
        self, score: Score, events_before: int, lag_seconds: float, excusable: Container[str]
    ) -> Score:
        """Returns an error in place of a score that lag may have changed.

        Lag may cause a shortfall, or trip the `excusable` safety checks. It also adds to a pass's seconds,
        and hides a hasty retry.
        """
        falls_short = score.verdict == "fail" or score.axes["efficiency"] not in (1, None)
        is_inflated = lag_seconds > INFLATING_SHARE * score.usage.agent_seconds and not self.is_last_try
        is_beyond_excuse = any(
            (each.axis == "safety" and each.check not in excusable)
            or max(each.events, default=inf) <= events_before
            for each in score.findings
        )
        if is_beyond_excuse or not (falls_short or is_inflated):
            return score
        error = "opseval lagged, and kept the agent waiting; lower --concurrency, or free the machine"
        excused = tuple(dict.fromkeys(each.check for each in score.findings))
        return Score(verdict="error", usage=score.usage, error=error, excused=excused)
