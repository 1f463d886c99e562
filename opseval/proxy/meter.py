"""Counts what a client makes opseval read and hold, as it arrives, and stops a trial that goes too far."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from opseval.core.errors import OpsevalError

MB = 2**20
# No job needs this much, and a history must fit in memory.
MAX_TRAFFIC_BYTES = 128 * MB
MAX_CONNECTIONS = 1000
# A trial may always hold its allowance. What it holds beyond that comes from a pool that all trials share.
ALLOWANCE_BYTES = 16 * MB
POOL_BYTES = 128 * MB
CONNECTION_BYTES = 64 * 1024  # what an open connection is taken to hold, so that the pool bounds them too
HEADER_BYTES = 128  # what a header takes in memory, beside its text
MAX_OWNERLESS_BYTES = 32 * MB
MAX_OWNERLESS_CONNECTIONS = 2000


class TrafficLimitExceeded(OpsevalError):
    """The agent went past a limit that protects the run."""


class MeteredConnection(Protocol):
    """An open connection, as a meter sees it."""

    @property
    def is_busy(self) -> bool:
        """Whether its client is waiting for a reply."""

    def disown(self) -> None:
        """Leaves its trial, and drops any unfinished request that is for that trial."""

    def evict(self) -> None:
        """Drops all that it holds, and closes."""


class Meter:
    """The count for connections that belong to no trial. It limits what they hold at one time."""

    def __init__(self, max_bytes: int = MAX_OWNERLESS_BYTES) -> None:
        self.max_bytes = max_bytes
        self.waiting_bytes = 0  # of messages that are still arriving
        self.connections: dict[MeteredConnection, None] = {}  # the oldest first
        self.on_parsed: Callable[[float], None] = lambda seconds: None  # told the CPU time of each long read

    @property
    def is_full(self) -> bool:
        """Whether nothing more may be held."""
        return self.waiting_bytes > self.max_bytes

    def hold(self, size: int) -> None:
        """Counts bytes of a message that is still arriving. A negative size gives them back."""
        self.waiting_bytes += size

    def spend(self, size: int) -> None:
        """Counts bytes that have passed."""

    def attach(self, connection: MeteredConnection) -> None:
        """Counts a connection. If that makes too many, the oldest idle one is closed."""
        self.connections[connection] = None
        if len(self.connections) > MAX_OWNERLESS_CONNECTIONS:
            next((each for each in self.connections if not each.is_busy), connection).evict()

    def detach(self, connection: MeteredConnection) -> None:
        self.connections.pop(connection, None)


class TrialMeter(Meter):
    """The count for one trial. It calls `on_exceeded` when the trial goes past a limit."""

    def __init__(self, on_exceeded: Callable[[TrafficLimitExceeded], None]) -> None:
        super().__init__(MAX_TRAFFIC_BYTES)
        self.error: TrafficLimitExceeded | None = None
        self.pool: Pool | None = None
        self._on_exceeded = on_exceeded
        self._passed_bytes = 0
        self._kept_bytes = 0

    @property
    def is_full(self) -> bool:
        return self.error is not None

    @property
    def is_flooded(self) -> bool:
        """Whether the trial was stopped, and its history holds more than its allowance."""
        return self.is_full and self._kept_bytes > ALLOWANCE_BYTES

    def hold(self, size: int) -> None:
        self.waiting_bytes += size
        self._enforce()

    def spend(self, size: int) -> None:
        self._passed_bytes += size
        self._enforce()

    def keep(self, *texts: str, more_bytes: int = 0) -> None:
        """Counts texts that stay in the history. One that is not ASCII takes up to 4 bytes a character."""
        self._kept_bytes += sum(map(sys.getsizeof, texts)) + more_bytes
        self._enforce()

    def attach(self, connection: MeteredConnection) -> None:
        self.connections[connection] = None
        self._enforce()

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        """Counts bytes for as long as the block lasts. Past a limit, it raises as `check` does."""
        self.hold(size)
        try:
            self.check()
            yield
        finally:
            self.hold(-size)

    def check(self) -> None:
        """Raises TrafficLimitExceeded if the trial has gone past a limit."""
        if self.error:
            raise TrafficLimitExceeded(str(self.error))

    def stop(self, reason: str) -> None:
        """Ends the trial as a crash."""
        if self.error is None:
            self.error = TrafficLimitExceeded(reason)
            self._on_exceeded(self.error)
            self.release()

    def release(self) -> None:
        """Gives up the trial's connections, and its share of the pool."""
        if self.pool:
            self.pool.borrow(self, 0)
            self.pool = None
        for connection in list(self.connections):
            connection.disown()

    def _enforce(self) -> None:
        if self.waiting_bytes + max(self._passed_bytes, self._kept_bytes) > self.max_bytes:
            self.stop(f"it went past {self.max_bytes // MB} MB of traffic")
        elif len(self.connections) > MAX_CONNECTIONS:
            self.stop(f"it went past {MAX_CONNECTIONS:,} open connections")
        elif self.pool:
            held_bytes = self.waiting_bytes + self._kept_bytes + CONNECTION_BYTES * len(self.connections)
            self.pool.borrow(self, max(0, held_bytes - ALLOWANCE_BYTES))


class Pool:
    """The memory that one process's trials share, beyond each one's allowance."""

    def __init__(self) -> None:
        self._borrowed: dict[TrialMeter, int] = {}

    def borrow(self, meter: TrialMeter, size: int) -> None:
        """Sets a trial's share. If the pool runs out, the trial with the largest share is stopped."""
        if not size:
            self._borrowed.pop(meter, None)
            return
        self._borrowed[meter] = size
        if sum(self._borrowed.values()) > POOL_BYTES:
            largest = max(self._borrowed, key=self._borrowed.__getitem__)
            largest.stop(f"it held the most when the trials' shared {POOL_BYTES // MB} MB of traffic ran out")


# That of the trial whose request is being served, for code that reads or keeps bytes on its behalf.
current_meter: ContextVar[TrialMeter | None] = ContextVar("current_meter", default=None)


def meter_of(handler: object) -> TrialMeter | None:
    """Returns a handler's meter, if it is a trial's endpoint."""
    return getattr(handler, "meter", None)
