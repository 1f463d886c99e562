"""The world clock. It runs with real time, and jumps ahead in two ways."""

import time
from datetime import datetime, timedelta
from typing import Literal

# Whether opseval skips most of a delay, or lets it last its full time.
Pace = Literal["fast", "real"]


class Clock:
    """One trial's time: real time, plus the agent's waits, plus opseval's skips."""

    def __init__(self, start: datetime) -> None:
        self.start = start
        self._started = time.monotonic()
        self._waited_seconds = 0.0
        self._skipped_seconds = 0.0

    def reset(self) -> None:
        """Sets the clock back to `start`, once the world is ready."""
        self._started = time.monotonic()

    def wait(self, seconds: float) -> None:
        """Adds time that the agent spends, without anybody sleeping. It counts as back-off."""
        self._waited_seconds += seconds

    def skip(self, seconds: float) -> None:
        """Adds time that opseval leaves out.

        The world ages, and the agent is neither charged nor credited.
        """
        self._skipped_seconds += seconds

    @property
    def wall_seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def agent_seconds(self) -> float:
        return self.wall_seconds + self._waited_seconds

    @property
    def world_seconds(self) -> float:
        return self.agent_seconds + self._skipped_seconds

    @property
    def now(self) -> datetime:
        return self.start + timedelta(seconds=self.world_seconds)

    @property
    def timestamp(self) -> str:
        return self.now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
