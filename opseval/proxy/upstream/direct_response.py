"""Reads one reply from a server's bytes, with httptools."""

import asyncio
import zlib
from collections import deque
from collections.abc import Callable

import httptools

from opseval.proxy.upstream.response import DECODED, MAX_HEADER_BYTES, NoReply

MAX_HEAD_BYTES = 4 * MAX_HEADER_BYTES
MAX_HEADERS = 256
MAX_WAITING_BYTES = 256 * 1024  # past this, the server waits until the body is read
PART_BYTES = 256 * 1024  # the most that one read unpacks
GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
BARE_DEFLATE = -zlib.MAX_WBITS
DEFLATE_METHOD = 8  # in the low bits of a zlib wrapper's first byte


class DirectResponse:
    """A `Response` that its connection feeds. httptools calls the methods whose names start with `on_`."""

    def __init__(
        self, transport: asyncio.Transport, release: Callable[[bool], None], *, is_for_head: bool
    ) -> None:
        self.status = 0  # until the head has come
        self.headers: list[tuple[str, str]] = []
        self._transport = transport
        self._release: Callable[[bool], None] | None = (
            release  # it is told whether the connection is reusable
        )
        self._is_for_head = is_for_head
        self._parts: deque[bytes] = deque()
        self._waiting_bytes = 0
        self._bytes_since_body = 0  # which bounds the head and the trailers, as httptools does not
        self._coding = ""
        self._inflater: zlib._Decompress | None = None
        self._ends_with_close = True
        self._is_whole = False
        self._is_reusable = False
        self._is_paused = False
        self._failure = ""
        self._waiter: asyncio.Future[None] | None = None
        parser = httptools.HttpResponseParser(self)
        # As aiohttp's client does. A header's control characters are escaped when it is passed on.
        parser.set_dangerous_leniencies(
            lenient_headers=True, lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=True
        )
        self._parser: httptools.HttpResponseParser | None = parser

    @property
    def is_at_end(self) -> bool:
        return self._is_whole and not self._parts

    async def read_head(self) -> None:
        """Waits for the head. Raises NoReply."""
        while not self.status:
            await self._more()

    async def read(self) -> bytes:
        while not self.is_at_end:
            if not self._parts:
                await self._more()
            elif part := self._take():
                return part
        return b""

    def close(self) -> None:
        if self._release:
            self._resume()
            self._release(self._is_reusable)
        self._release = None
        self._parser = None  # which refers back to this

    def feed(self, data: bytes) -> None:
        """Takes bytes from the server."""
        assert self._parser
        self._bytes_since_body += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._fail("a reply that is not HTTP/1.1")
        if self._bytes_since_body > MAX_HEAD_BYTES:
            self._fail("a reply whose head is too long")
        if self._waiting_bytes > MAX_WAITING_BYTES and not (self._is_paused or self._transport.is_closing()):
            self._is_paused = True
            self._transport.pause_reading()
        self._wake()

    def feed_end(self, *, is_clean: bool) -> None:
        """Takes the news that the connection has closed."""
        if self.status and self._ends_with_close and is_clean and not self._failure:
            self._is_whole = True
        self._fail("a reply that broke off" if self.status else "the server closed the connection")
        self._wake()

    def on_message_begin(self) -> None:
        if self._is_whole:
            raise ValueError("a second reply")

    def on_header(self, name: bytes, value: bytes) -> None:
        if self.status:  # a trailer
            return
        if len(self.headers) >= MAX_HEADERS:
            raise ValueError("too many headers")
        spelling = name.strip().lower().decode()
        text = value.strip().decode(errors="surrogateescape")
        self.headers.append((spelling, text))
        if spelling == "content-length" or (spelling == "transfer-encoding" and "chunked" in text.lower()):
            self._ends_with_close = False
        elif spelling == "content-encoding" and text.lower() in DECODED:
            self._coding = text.lower()

    def on_headers_complete(self) -> None:
        assert self._parser
        status = self._parser.get_status_code()
        if 100 <= status < 200:  # the real reply is still to come
            self.headers.clear()
            return
        if not status:
            raise ValueError("no status")
        self.status = status
        if self._is_for_head:
            self.on_message_complete()

    def on_body(self, part: bytes) -> None:
        if self._is_whole:
            raise ValueError("a body in the reply to HEAD")
        self._bytes_since_body = 0
        self._waiting_bytes += len(part)
        self._parts.append(part)

    def on_message_complete(self) -> None:
        assert self._parser
        if self.status:
            self._is_whole = True
            self._is_reusable = self._parser.should_keep_alive()

    def _take(self) -> bytes:
        """Returns what has arrived of the body. Of a compressed one, it unpacks only a part."""
        part = b"".join(self._parts)
        self._parts.clear()
        self._waiting_bytes = 0
        if self._coding:
            part = self._unpacked(part)
        if not self._parts:
            self._resume()
        return part

    def _unpacked(self, packed: bytes) -> bytes:
        """Returns the next part of a compressed body, and puts the rest back."""
        if packed and (self._inflater is None or self._inflater.eof):
            is_bare = self._coding == "deflate" and packed[0] & 0xF != DEFLATE_METHOD
            self._inflater = zlib.decompressobj(BARE_DEFLATE if is_bare else GZIP_OR_ZLIB)
        assert self._inflater
        try:
            part = self._inflater.decompress(packed, PART_BYTES)
        except zlib.error:
            raise NoReply("a reply that is not compressed as it says") from None
        rest = self._inflater.unused_data if self._inflater.eof else self._inflater.unconsumed_tail
        may_have_more = len(part) == PART_BYTES and not self._inflater.eof
        if rest or may_have_more:
            self._parts.append(rest)
            self._waiting_bytes = len(rest)
        return part

    async def _more(self) -> None:
        """Waits for the server's next bytes. Raises NoReply if there will be none."""
        if self._failure:
            raise NoReply(self._failure)
        self._waiter = asyncio.get_running_loop().create_future()
        await self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _resume(self) -> None:
        if self._is_paused and not self._transport.is_closing():
            self._is_paused = False
            self._transport.resume_reading()

    def _fail(self, cause: str) -> None:
        self._failure = self._failure or cause
        self._is_reusable = False
        self._transport.abort()
