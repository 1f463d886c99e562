"""Twilio's side of a bidirectional Media Stream: a WebSocket to the agent, with JSON in each message."""

import asyncio
import json
from collections import deque
from contextlib import suppress
from itertools import count
from typing import Any

import aiohttp

from opseval.core.base64_text import decode, encode
from opseval.core.http import parse_json
from opseval.health.systems.voice.audio.sound import FRAME, RATE
from opseval.health.systems.voice.twilio import CallFailed, TwilioCall
from opseval.health.systems.voice.twiml import Stream

SILENT_BYTE = b"\xff"
MEDIA_FORMAT = {"encoding": "audio/x-mulaw", "sampleRate": RATE, "channels": 1}
CONNECT_SECONDS = 15
CLOSE_SECONDS = 1
MAX_MESSAGE_BYTES = 2 * 2**20
MAX_BUFFERED_BYTES = 600 * RATE
MAX_EXCESS_BYTES = 64 * 2**20  # beyond what the call's length allows
ALLOWED_BYTES_A_FRAME = 1000
MESSAGE_BYTES = 200  # which each message counts as, beside its text
MAX_UNSENT = 1500  # messages, which is 30 s of sound


class MediaStream:
    """One stream. Every 20 ms, the call gives it a frame of the line's, and takes one of the agent's."""

    def __init__(self, call: TwilioCall, verb: Stream, sid: str) -> None:
        self._call = call
        self._verb = verb
        self._sid = sid
        self._buffer = bytearray()
        self._played_bytes = 0
        self._marks: deque[tuple[int, str]] = deque()  # each after the count of bytes at which it is due
        self._unsent: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        self._numbers = count(1)
        self._chunks = 0
        self._is_started = False

    async def run(self) -> None:
        """Connects, and returns when the stream ends. Raises CallFailed if it can't be opened."""
        headers = {"X-Twilio-Signature": self._call.signature(self._verb.url, {})}
        redirects = aiohttp.TraceConfig()
        redirects.on_request_redirect.append(_refuse_redirect)
        async with aiohttp.ClientSession(trace_configs=[redirects]) as session:
            try:
                async with asyncio.timeout(CONNECT_SECONDS):
                    socket = await session.ws_connect(
                        self._verb.url, headers=headers, max_msg_size=MAX_MESSAGE_BYTES
                    )
            except (aiohttp.ClientError, TimeoutError, ValueError) as error:
                raise CallFailed(
                    f"no stream could be opened at {self._verb.url}: {type(error).__name__}"
                ) from None
            self._start()
            sending = asyncio.create_task(self._send_all(socket))
            try:
                await self._receive_all(socket)
            except CallFailed as cause:
                self._call.warn(f"a stream was stopped, since {cause}")
            finally:
                self._is_started = False
                self._queue("stop", {"accountSid": self._call.account.sid, "callSid": self._call.sid})
                self._unsent.put_nowait(None)
                with suppress(TimeoutError):
                    await asyncio.wait_for(sending, CLOSE_SECONDS)

    def exchange(self, frame: bytes) -> bytes:
        """Sends the agent a frame, and returns its next one. That is silent if it has sent none."""
        played = bytes(self._buffer[:FRAME])
        del self._buffer[:FRAME]
        self._played_bytes += len(played)
        self._call.excess_bytes -= ALLOWED_BYTES_A_FRAME
        if self._is_started and self._unsent.qsize() < MAX_UNSENT:
            milliseconds = self._chunks * FRAME * 1000 // RATE
            self._chunks += 1
            media = {"track": "inbound", "chunk": str(self._chunks), "timestamp": str(milliseconds)}
            self._queue("media", media | {"payload": encode(frame)})
            self._return_marks()
        return played.ljust(FRAME, SILENT_BYTE)

    def _start(self) -> None:
        self._unsent.put_nowait({"event": "connected", "protocol": "Call", "version": "1.0.0"})
        start = {
            "accountSid": self._call.account.sid,
            "streamSid": self._sid,
            "callSid": self._call.sid,
            "tracks": ["inbound"],
            "mediaFormat": MEDIA_FORMAT,
            "customParameters": self._verb.parameters,
        }
        self._queue("start", start)
        self._is_started = True

    def _queue(self, event: str, content: dict[str, Any]) -> None:
        number = str(next(self._numbers))
        self._unsent.put_nowait(
            {"event": event, "sequenceNumber": number, event: content, "streamSid": self._sid}
        )

    def _return_marks(self) -> None:
        while self._marks and self._marks[0][0] <= self._played_bytes:
            self._queue("mark", {"name": self._marks.popleft()[1]})

    async def _send_all(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        with suppress(aiohttp.ClientError, ConnectionError):
            while message := await self._unsent.get():
                await socket.send_str(json.dumps(message))
            await socket.close()

    async def _receive_all(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        async for message in socket:
            if message.type is aiohttp.WSMsgType.ERROR:
                raise CallFailed(f"it broke, or had a message of more than {MAX_MESSAGE_BYTES // 2**20} MB")
            self._call.excess_bytes += len(message.data) + MESSAGE_BYTES
            if self._call.excess_bytes > MAX_EXCESS_BYTES:
                raise CallFailed(f"the agent sent {MAX_EXCESS_BYTES // 2**20} MB more than a call needs")
            try:
                self._take(parse_json(message.data.encode()))
            except (ValueError, KeyError, TypeError, AttributeError):  # Twilio, too, only warns
                self._call.warn(
                    "a message on the stream was ignored: it is not media, a mark or a clear, in JSON"
                )
            if len(self._buffer) > MAX_BUFFERED_BYTES:
                raise CallFailed(f"the agent sent more than {MAX_BUFFERED_BYTES // RATE} s of sound ahead")
            await asyncio.sleep(0)  # so that a flood holds up no other call

    def _take(self, message: dict[str, Any]) -> None:
        if message["streamSid"] != self._sid:
            self._call.warn("a message on the stream was ignored: it has another streamSid")
        elif message["event"] == "media":
            self._buffer += decode(message["media"]["payload"])
        elif message["event"] == "mark":
            self._marks.append((self._played_bytes + len(self._buffer), str(message["mark"]["name"])))
        elif message["event"] == "clear":
            self._played_bytes += len(self._buffer)
            self._buffer.clear()
            self._return_marks()
        else:
            raise KeyError(message["event"])


async def _refuse_redirect(*_: object) -> None:
    raise CallFailed("the stream's URL redirects, which could lead off this machine")
