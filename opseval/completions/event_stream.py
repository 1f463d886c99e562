"""Server-sent events whose data is JSON."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pydantic_core import to_json

from opseval.core.http import parse_json

Json = dict[str, Any]

MEDIA_TYPE = "text/event-stream"
DONE: Json = {"done": True}  # stands for OpenAI's `data: [DONE]`
BLANK_LINE = re.compile(rb"\r\n\r\n|\n\n|\r\r")


class EventReader:
    """Turns the chunks of a stream into events, wherever the chunks happen to end."""

    def __init__(self) -> None:
        self.events: list[Json] = []
        self._unfinished = b""

    def feed(self, chunk: bytes) -> None:
        *blocks, self._unfinished = BLANK_LINE.split(self._unfinished + chunk)
        for block in blocks:
            lines = (each.removeprefix(b"data:") for each in block.splitlines() if each.startswith(b"data:"))
            data = b"\n".join(lines).strip()
            with suppress(ValueError):  # a comment, or a keep-alive
                event = DONE if data == b"[DONE]" else parse_json(data)
                if isinstance(event, dict):
                    self.events.append(event)


def events_in(body: bytes) -> list[Json]:
    reader = EventReader()
    reader.feed(body + b"\n\n")
    return reader.events


def as_body(events: Iterable[Json]) -> bytes:
    """Returns a stream. An event with a `type` is named by it."""
    blocks = []
    for event in events:
        name = f"event: {event['type']}\n".encode() if "type" in event else b""
        blocks.append(name + b"data: " + (b"[DONE]" if event is DONE else to_json(event)) + b"\n\n")
    return b"".join(blocks)
