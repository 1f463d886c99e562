"""Reads HTTP/1.1 requests from a connection's bytes.

httptools is quick, but it bounds no header, skips the body of an offer to upgrade, and refuses some requests
that are valid. So it reads only a plain head that has arrived whole, and h11 reads every other request.
"""

from typing import NamedTuple

import h11
import httptools

from opseval.core.http import MAX_BODY_BYTES
from opseval.proxy.meter import HEADER_BYTES

MAX_HEAD_BYTES = 64 * 1024
CHUNK_BYTES = 64  # what a chunk is counted as, beside its size, since tiny ones are slow to read


class NotHttp(Exception):
    """The bytes are no HTTP request."""


class Head(NamedTuple):
    """A request without its body."""

    method: str
    target: str
    headers: dict[str, str]
    is_http_10: bool
    size: int  # in memory


class RequestReader:
    """One connection's reader. Call `read_head` and then `read_body` until each gives its part."""

    def __init__(self) -> None:
        self.unread = b""
        self.head: Head | None = None
        self.keeps_body = True
        self.dropped_bytes = 0  # read and not kept. The caller sets it back.
        self._body = bytearray()
        self._bytes_left = 0  # of a plain request's body
        self._h11: h11.Connection | None = None

    @property
    def held_bytes(self) -> int:
        return self._unread_bytes() + len(self._body) + (self.head.size if self.head else 0)

    def read_head(self) -> Head | None:
        """Returns the next request's head once it has arrived. Raises NotHttp."""
        if self._h11 is None:
            self.unread = self.unread.lstrip(b"\r\n")  # some clients end a body with an extra line
            if not self.unread:
                return None
            self.head = self._plain_head()
            if self.head:
                return self.head
            self._h11 = h11.Connection(h11.SERVER, MAX_HEAD_BYTES)
        event = self._next_event(self._h11)
        if isinstance(event, h11.Request):
            self.head = _head_of(event)
        return self.head

    def read_body(self) -> bytes | None:
        """Returns the body once it has ended, and starts on the next request. Raises NotHttp.

        What is past the limit is dropped, so that the client can finish, and read the refusal.
        """
        if self._h11 or self._bytes_left:
            before = self._unread_bytes() + len(self._body)
            has_ended = self._read_with_h11(self._h11) if self._h11 else self._read_plain_body()
            self.dropped_bytes += before - self._unread_bytes() - len(self._body)
            if not has_ended:
                return None
        body = bytes(self._body)
        self._body.clear()
        self.head = None
        return body

    def _plain_head(self) -> Head | None:
        """Returns the head that starts the unread bytes, and takes it off them, if it is whole and plain."""
        end = self.unread.find(b"\r\n\r\n", 0, MAX_HEAD_BYTES) + 4
        if end < 4:
            return None
        parts = _HeadParts()
        parser = httptools.HttpRequestParser(parts)
        text = self.unread[:end]
        try:
            parser.feed_data(text)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            return None
        headers = parts.headers
        method = parser.get_method()
        is_plain = (
            text.startswith(b"%b %b HTTP/1.1\r\n" % (method, parts.target))
            and text.count(b"\n") == len(headers) + 2  # so that none is repeated or folded
            and "host" in headers
            and "transfer-encoding" not in headers
            and parts.target.isascii()
        )
        if not is_plain:
            return None
        self.unread = self.unread[end:]
        self._bytes_left = int(headers.get("content-length", "").lstrip("0") or 0)
        return Head(method.decode(), parts.target.decode(), headers, False, end + HEADER_BYTES * len(headers))

    def _read_plain_body(self) -> bool:
        """Takes what has arrived of the body, and returns whether that is all of it."""
        part = self.unread[: self._bytes_left]
        self.unread = self.unread[len(part) :]
        self._bytes_left -= len(part)
        self._keep(part)
        return not self._bytes_left

    def _read_with_h11(self, parser: h11.Connection) -> bool:
        """Takes what has arrived of the body, and returns whether that is all of it."""
        while isinstance(event := self._next_event(parser), h11.Data):
            self._keep(event.data)
            self.dropped_bytes += CHUNK_BYTES
        if not isinstance(event, h11.EndOfMessage):
            return False
        self.unread = parser.trailing_data[0]
        self._h11 = None
        return True

    def _next_event(self, parser: h11.Connection) -> object:
        if self.unread:
            parser.receive_data(self.unread)
            self.unread = b""
        try:
            return parser.next_event()
        except h11.RemoteProtocolError:
            raise NotHttp from None

    def _keep(self, part: bytes) -> None:
        if self.keeps_body:
            self._body += part[: MAX_BODY_BYTES + 1 - len(self._body)]

    def _unread_bytes(self) -> int:
        return len(self.unread) + (len(self._h11.trailing_data[0]) if self._h11 else 0)


class _HeadParts:
    """What httptools finds in a head."""

    def __init__(self) -> None:
        self.target = b""
        self.headers: dict[str, str] = {}

    def on_url(self, target: bytes) -> None:
        self.target = target

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.lower().decode("latin-1")] = value.strip(b" \t").decode(errors="replace")


def _head_of(request: h11.Request) -> Head:
    values: dict[str, list[str]] = {}
    size = len(request.target)
    for name, value in request.headers:
        values.setdefault(name.decode("latin-1"), []).append(value.decode(errors="replace"))
        size += len(name) + len(value) + HEADER_BYTES
    headers = {name: ("; " if name == "cookie" else ", ").join(each) for name, each in values.items()}
    return Head(
        request.method.decode(), request.target.decode(), headers, request.http_version < b"1.1", size
    )
