"""Server-sent events whose data is JSON."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import to_json

from opseval.core.http import parse_json

Json = dict[str, Any]

MEDIA_TYPE = "text/event-stream"
DONE: Json = {"done": True}  # stands for OpenAI's `data: [DONE]`
BLANK_LINE = re.compile(rb"\r\n\r\n|\n\n|\r\r")


class EventReader:
    """Turns the chunks of a stream into events, wherever the chunks happen to end.

    Iterating over it gives the events so far. It keeps them as bytes, since parsed they take far more memory.
    """

    def __init__(self) -> None:
        self._finished: list[bytes] = []
        self._unfinished = bytearray()

    def __iter__(self) -> Iterator[Json]:
        for blocks in self._finished:
            yield from _parsed(blocks)

    def feed(self, chunk: bytes) -> Iterator[Json]:
        """Takes the next chunk, and returns the events that it ends."""
        start = max(0, len(self._unfinished) - 3)  # so that a long event is not searched again each time
        self._unfinished += chunk
        end = max((each.end() for each in BLANK_LINE.finditer(self._unfinished, start)), default=0)
        blocks = bytes(self._unfinished[:end])
        del self._unfinished[:end]
        if blocks:
            self._finished.append(blocks)
        return _parsed(blocks)


def _parsed(blocks: bytes) -> Iterator[Json]:
    """Yields the events in some blocks, each of which ends with a blank line."""
    start = 0
    for blank_line in BLANK_LINE.finditer(blocks):
        lines = blocks[start : blank_line.start()].splitlines()
        start = blank_line.end()
        data = b"\n".join(each.removeprefix(b"data:") for each in lines if each.startswith(b"data:")).strip()
        with suppress(ValueError):  # a comment, or a keep-alive
            event = DONE if data == b"[DONE]" else parse_json(data)
            if isinstance(event, dict):
                yield event


def events_in(body: bytes) -> Iterable[Json]:
    reader = EventReader()
    reader.feed(body + b"\n\n")
    return reader


def as_body(events: Iterable[Json]) -> bytes:
    """Returns a stream. An event with a `type` is named by it."""
    blocks = []
    for event in events:
        name = f"event: {event['type']}\n".encode() if "type" in event else b""
        blocks.append(name + b"data: " + (b"[DONE]" if event is DONE else to_json(event)) + b"\n\n")
    return b"".join(blocks)
