"""One client's HTTP connection: it reads requests in turn, counts their bytes, and has each one served."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, cast
from urllib.parse import unquote

from opseval.core.http import Request
from opseval.proxy.connection import ClientSocket, Connection
from opseval.proxy.meter import Meter
from opseval.proxy.request_reader import MAX_HEAD_BYTES, Head, NotHttp, RequestReader
from opseval.proxy.wire import Handler, problem

CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"
REFUSAL = b"HTTP/1.1 %b\r\ncontent-type: text/plain\r\ncontent-length: %d\r\nconnection: close\r\n\r\n%b"
NO_TRIAL = problem(404, "No such trial is running.")

LONG_READ_BYTES = 8192  # a shorter one is quick to parse, however many chunks it has


class Destination(NamedTuple):
    """Where a request goes, with its path there, and what counts its bytes."""

    handler: Handler
    path: str
    meter: Meter
    # How long the handler may go on once the client has left. With None, it is never cancelled.
    grace_seconds: Callable[[Request], float] | None = None


@dataclass
class Port:
    """What the connections to one port share."""

    find: Callable[[str], Destination | None]  # by a request's path
    ownerless: Meter
    elsewhere: bool = False
    connections: set["HttpProtocol"] = field(default_factory=set)
    tasks: set[asyncio.Task[None]] = field(default_factory=set)


class HttpProtocol(asyncio.Protocol):
    """One connection. It belongs to the trial that its latest request was for.

    It is never closed for being idle, since a close just as the agent reused it would be a fault that nobody
    injected.
    """

    def __init__(self, port: Port) -> None:
        self._port = port
        self._loop = asyncio.get_running_loop()
        self._reader = RequestReader()
        self._meter = port.ownerless
        self._held_bytes = 0  # as the meter has them
        self._destination: Destination | None = None
        self._serving: tuple[asyncio.Task[None], Request] | None = None
        self._is_paused = False

    @property
    def is_busy(self) -> bool:
        return self._serving is not None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._socket = ClientSocket(self.transport)
        self._port.connections.add(self)
        destination = self._port.find("")  # which a port that is one trial's own has
        self._meter = destination.meter if destination else self._port.ownerless
        self._meter.attach(self)

    def data_received(self, data: bytes) -> None:
        self._reader.unread += data
        if len(data) < LONG_READ_BYTES:
            self._advance()
            return
        started = time.thread_time()
        self._advance()
        self._meter.on_parsed(time.thread_time() - started)

    def pause_writing(self) -> None:
        self._socket.has_room.clear()

    def resume_writing(self) -> None:
        self._socket.has_room.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._port.connections.discard(self)
        self._socket.gone.set()
        self._socket.has_room.set()
        self._drop()
        if self._serving and self._destination and self._destination.grace_seconds:
            task, request = self._serving
            timer = self._loop.call_later(self._destination.grace_seconds(request), task.cancel)
            task.add_done_callback(lambda _: timer.cancel())

    def disown(self) -> None:
        if self._reader.head:
            self.evict()
        else:
            self._move_to(self._port.ownerless)
            self._count()

    def evict(self) -> None:
        self._refuse(b"503 Service Unavailable", b"opseval can hold no more of this client's requests.")

    def _advance(self) -> None:
        """Reads what has arrived, unless a request is being served, and counts what is left waiting."""
        if self._serving is None:
            try:
                self._read()
            except NotHttp:
                self._refuse(b"400 Bad Request", b"Invalid HTTP request received.")
        self._count()
        if self._held_bytes and self._meter.is_full:
            self.evict()
        # It reads on a little while it serves, or it would not see the client leave.
        must_pause = self._serving is not None and self._held_bytes > MAX_HEAD_BYTES
        if must_pause != self._is_paused and not self.transport.is_closing():
            self._is_paused = must_pause
            if must_pause:
                self.transport.pause_reading()
            else:
                self.transport.resume_reading()

    def _read(self) -> None:
        reader = self._reader
        head = reader.head
        if head is None:
            head = reader.read_head()
            if head is None:
                return
            self._begin(head)
        body = reader.read_body()
        if body is None or self.transport.is_closing():
            return
        raw_path, _, query = head.target.partition("?")
        path = self._destination.path if self._destination else ""
        request = Request(head.method, path, query, head.headers, body, raw_path, self._port.elsewhere)
        task = self._loop.create_task(self._serve(request, Connection(self._socket, head)))
        self._serving = task, request
        self._port.tasks.add(task)

    def _begin(self, head: Head) -> None:
        """Finds whose request this is, before any of its body is kept."""
        destination = self._port.find(unquote(head.target.partition("?")[0]))
        self._destination = destination
        self._reader.keeps_body = destination is not None
        if destination and destination.meter is not self._meter:
            self._move_to(destination.meter)
        if head.headers.get("expect", "").lower() == "100-continue" and not head.is_http_10:
            self._socket.write(CONTINUE)

    async def _serve(self, request: Request, connection: Connection) -> None:
        destination = self._destination
        try:
            reply = await destination.handler(request, connection) if destination else NO_TRIAL
            await connection.finish(reply)
        except asyncio.CancelledError:
            self.transport.close()
        except Exception:
            logging.getLogger(__name__).exception("opseval failed to serve a request")
            await connection.fail()
        finally:
            assert self._serving
            self._port.tasks.discard(self._serving[0])
            self._serving = None
            self._destination = None  # or an idle connection would keep a finished trial in memory
        if self._reader.unread and not self.transport.is_closing():
            self._advance()

    def _count(self) -> None:
        """Tells the meter what has changed."""
        reader = self._reader
        if change := reader.held_bytes - self._held_bytes:
            self._held_bytes += change
            self._meter.hold(change)
        if dropped_bytes := reader.dropped_bytes:
            reader.dropped_bytes = 0
            self._meter.spend(dropped_bytes)

    def _move_to(self, meter: Meter) -> None:
        self._leave_meter()
        self._meter = meter
        meter.attach(self)

    def _leave_meter(self) -> int:
        """Takes this connection and its bytes off its meter, and returns how many bytes those were."""
        held_bytes = self._held_bytes
        self._held_bytes = 0
        self._meter.detach(self)
        self._meter.hold(-held_bytes)
        return held_bytes

    def _drop(self) -> None:
        """Forgets any unfinished request, whose bytes still count as traffic."""
        self._reader = RequestReader()
        self._meter.spend(self._leave_meter())

    def _refuse(self, status: bytes, message: bytes) -> None:
        if self.transport.get_write_buffer_size():
            self.transport.abort()  # a close would wait for a client that doesn't read
        elif self._serving is None:
            self._socket.write(REFUSAL % (status, len(message), message))
        self.transport.close()
        self._drop()
