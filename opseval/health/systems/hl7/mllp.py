"""The MLLP listener. Each frame goes through the proxy as a request."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from opseval.core.config import Listen
from opseval.core.http import Reply, Request
from opseval.health.formats import hl7v2
from opseval.proxy.connection import reset, serve
from opseval.proxy.meter import Meter, meter_of
from opseval.proxy.wire import Handler, WaitingClient, pieces

MAX_WAITING_FRAMES = 1000
MAX_KEPT_BYTES = hl7v2.MAX_BYTES + 16
FRAME_BYTES = 64  # what a waiting frame takes in memory, beside its content
LONG_SECONDS = 5


class _Peer(asyncio.Protocol):
    """One connection, whose frames are answered in turn."""

    is_virtual = False

    def __init__(self, listener: "MllpListener") -> None:
        self._listener = listener
        self._buffer = bytearray()
        self._frames: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._gone = asyncio.Event()
        self._moved_on = asyncio.Event()
        self._sent_bytes = 0
        self._meter = listener.ownerless
        self._held_bytes = 0  # of the buffer and the waiting frames, as the meter has them
        self._frame_bytes = 0
        self.is_busy = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport
        task = asyncio.create_task(self._serve())
        self._listener.peers.add(task)
        task.add_done_callback(self._listener.peers.discard)
        self._move_to(self._listener.meter)

    def data_received(self, data: bytes) -> None:
        if self._meter is not self._listener.meter:
            self._move_to(self._listener.meter)
        arrived = self._buffer + data
        *frames, self._buffer = arrived.split(hl7v2.END[:1], MAX_WAITING_FRAMES + 1)
        del self._buffer[MAX_KEPT_BYTES:]  # enough for the frame to be refused as too large
        dropped_bytes = len(arrived) - len(self._buffer)
        for frame in frames:
            content = bytes(frame.rpartition(hl7v2.START)[2])
            dropped_bytes -= len(content)
            self._frame_bytes += len(content) + FRAME_BYTES
            self._frames.put_nowait(content)
            self._moved_on.set()
        self._meter.spend(dropped_bytes)
        self._count()
        if self._meter.is_full:
            self.evict()
        elif self._frames.qsize() > MAX_WAITING_FRAMES:
            self._transport.close()

    def disown(self) -> None:
        if self._frame_bytes:
            self.evict()
        else:
            self._move_to(self._listener.ownerless)

    def evict(self) -> None:
        self._transport.close()
        while not self._frames.empty():
            self._frames.get_nowait()
        self._frames.put_nowait(None)
        self._buffer.clear()
        self._frame_bytes = 0
        self._meter.spend(self._leave_meter())

    def _count(self) -> None:
        """Tells the meter what has changed."""
        change = len(self._buffer) + self._frame_bytes - self._held_bytes
        self._held_bytes += change
        self._meter.hold(change)

    def _move_to(self, meter: Meter) -> None:
        self._leave_meter()
        self._meter = meter
        meter.attach(self)
        self._count()

    def _leave_meter(self) -> int:
        """Takes this connection and its bytes off its meter, and returns how many bytes those were."""
        held_bytes = self._held_bytes
        self._held_bytes = 0
        self._meter.detach(self)
        self._meter.hold(-held_bytes)
        return held_bytes

    def connection_lost(self, exc: Exception | None) -> None:
        self._frames.put_nowait(None)
        self._gone.set()
        self._moved_on.set()

    async def hold(self, seconds: float) -> float:
        """Waits until the time is up or the sender gives up, and returns the seconds that it waited."""
        started = time.monotonic()
        if not self._gone.is_set():
            self._moved_on.clear()
        # A sender that keeps its connection gives up on a long wait by sending again.
        gave_up = self._moved_on if seconds > LONG_SECONDS else self._gone
        with suppress(TimeoutError):
            await asyncio.wait_for(gave_up.wait(), seconds)
            return min(time.monotonic() - started, seconds * 0.999)
        return seconds

    async def drip(self, reply: Reply, seconds: float) -> float:
        if not reply.body:
            return await self.hold(seconds)
        started = time.monotonic()
        parts = pieces(hl7v2.START + reply.body, seconds)
        for part in parts:
            if await self.hold(seconds / len(parts)) < seconds / len(parts):
                return min(time.monotonic() - started, seconds * 0.999)
            self._write(part)
        return seconds

    async def _serve(self) -> None:
        try:
            while (frame := await self._frames.get()) is not None:
                self._sent_bytes = 0
                self._frame_bytes -= len(frame) + FRAME_BYTES
                self._count()
                self.is_busy = True
                reply = await self._listener.handler(Request("MLLP", "/hl7", body=frame), self)
                self.is_busy = False
                if reply:
                    self._deliver(reply)
                    if reply.delivery != "whole":
                        return
        finally:
            self.evict()

    def _deliver(self, reply: Reply) -> None:
        """Sends what a drip has not yet sent of the reply, unless a fault cuts it short."""
        framed = hl7v2.START + reply.body + hl7v2.END
        if reply.delivery == "whole" and reply.body:  # a sender may ask for no acknowledgment
            self._write(framed[self._sent_bytes :])
        elif reply.delivery == "truncate":
            self._write(framed[self._sent_bytes : len(framed) // 2])
        elif reply.delivery == "reset":
            reset(self._transport)

    def _write(self, content: bytes) -> None:
        self._sent_bytes += len(content)
        if not self._transport.is_closing():
            self._transport.write(content)


async def _no_reply(request: Request, client: WaitingClient) -> None:
    return None


class MllpListener:
    """The port that takes MLLP frames. Between trials it answers nothing."""

    url: str

    def __init__(self) -> None:
        self.handler: Handler = _no_reply
        self.peers: set[asyncio.Task[None]] = set()
        self.ownerless = Meter()  # counts the connections between trials

    @property
    def meter(self) -> Meter:
        return meter_of(self.handler) or self.ownerless

    @contextmanager
    def serving(self, handler: Handler) -> Iterator[None]:
        self.handler = handler
        try:
            yield
        finally:
            self.handler = _no_reply
            if meter := meter_of(handler):
                meter.release()


@asynccontextmanager
async def listen(settings: Listen) -> AsyncIterator[MllpListener]:
    listener = MllpListener()
    server, address = await serve(lambda: _Peer(listener), settings, "hl7")
    listener.url = f"mllp://{address}"
    try:
        yield listener
    finally:
        server.close()
        for task in listener.peers:
            task.cancel()
        await asyncio.gather(*listener.peers, return_exceptions=True)
