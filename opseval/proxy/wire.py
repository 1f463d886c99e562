"""What the proxy needs from a wire, and what a wire needs from the proxy."""

import math
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Protocol

from opseval.core.http import Reply, Request


class WaitingClient(Protocol):
    """One client, waiting for one reply."""

    is_virtual: bool  # its waits cost no real time

    async def hold(self, seconds: float) -> float:
        """Keeps the client waiting, and returns for how long: less than asked if it gave up."""

    async def drip(self, reply: Reply, seconds: float) -> float:
        """Keeps the client waiting as `hold` does, while all but the end of the body trickles out."""


# None means that the connection closes with no reply.
Handler = Callable[[Request, WaitingClient], Awaitable[Reply | None]]


class OwnListener(Protocol):
    """The listener of a system that doesn't speak HTTP."""

    url: str

    def serving(self, handler: Handler) -> AbstractContextManager[None]:
        """Passes each message to this handler, for as long as the block lasts."""


@dataclass(frozen=True)
class Origins:
    """The origins at which an agent reaches opseval."""

    direct: str
    systems: str  # the same, unless a Toxiproxy stands in front
    elsewhere: str  # a second origin, which is no system's
    fixed: Mapping[str, str] = field(default_factory=dict)  # the systems that have a port of their own


def pieces(body: bytes, seconds: float) -> list[bytes]:
    """Returns the pieces in which a body drips: about one a second, and at least ten if it has the bytes."""
    count = max(1, min(len(body), max(10, math.ceil(seconds))))
    return [body[len(body) * n // count : len(body) * (n + 1) // count] for n in range(count)]


def shift(request: Request) -> tuple[str, Request]:
    """Returns the first step of a request's path, and the request below it."""
    step, slash, rest = request.path.removeprefix("/").partition("/")
    return step, replace(request, path=slash + rest)


def problem(status: int, message: str) -> Reply:
    """Returns an error of opseval's own, in JSON."""
    return Reply.json(status, {"message": message})
