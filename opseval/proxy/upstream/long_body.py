"""The body of a reply that is too long to hold."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from opseval.core.http import Reply


@dataclass(frozen=True)
class LongBody:
    """A `Stream` whose start is known."""

    start: bytes  # some of what had come before it was known to be long
    parts: AsyncIterator[bytes]  # all of it, from its first byte
    on_close: Callable[[], None]

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self.parts

    def close(self) -> None:
        self.on_close()


def held_body(reply: Reply) -> bytes:
    """Returns a reply's body, or the start of one that is streamed."""
    return reply.stream.start if isinstance(reply.stream, LongBody) else reply.body
