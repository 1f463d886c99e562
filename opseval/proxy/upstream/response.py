"""A server's reply as it arrives, whichever client carries it."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Protocol

from yarl import URL

CONNECT_SECONDS = 30
MAX_HEADER_BYTES = 64 * 1024
DECODED = ("gzip", "deflate")


class NoReply(Exception):
    """The exchange with the server failed. The message names the cause, and holds nothing that was sent."""


class Response(Protocol):
    """A reply whose head has come. A body in one of the `DECODED` codings is read uncompressed."""

    @property
    def status(self) -> int: ...

    @property
    def headers(self) -> Iterable[tuple[str, str]]: ...

    @property
    def is_at_end(self) -> bool:
        """Whether all of the body has been read."""

    async def read(self) -> bytes:
        """Returns the next part of the body, or nothing at its end. Raises NoReply."""

    def close(self) -> None:
        """Frees its connection, which is used again only if the reply came whole."""


# It sends a request's method, URL, headers and body, exactly once. It raises NoReply.
Open = Callable[[str, URL, Mapping[str, str], bytes], Awaitable[Response]]
