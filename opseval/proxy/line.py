"""What the proxy needs from a wire, and what a wire needs from the proxy."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Protocol

from opseval.formats.http import Reply, Request, json_reply


class Line(Protocol):
    """One client, waiting for one reply."""

    is_virtual: bool  # its waits cost no real time

    async def hold(self, seconds: float) -> float:
        """Keeps the client waiting, and returns for how long: less than asked if it gave up."""


# None means that the connection closes with no reply.
Handler = Callable[[Request, Line], Awaitable[Reply | None]]


def shift(request: Request) -> tuple[str, Request]:
    """The first step of a request's path, and the request below it."""
    step, slash, rest = request.path.removeprefix("/").partition("/")
    return step, replace(request, path=slash + rest)


def problem(status: int, message: str) -> Reply:
    return json_reply(status, {"message": message})
