"""A request and a reply as plain values, the same on either wire."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import parse_qsl, quote

from pydantic_core import from_json, to_json

MAX_BODY_BYTES = 8 * 1024 * 1024
PRINTABLE = bytes(range(0x20, 0x7F))

Parameters = list[tuple[str, str]]


@dataclass(frozen=True)
class Request:
    """`path` is decoded, and relative to the system's URL. Header names are in lower case."""

    method: str
    path: str
    query: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""

    @property
    def target(self) -> str:
        return f"{self.path or '/'}?{self.query}" if self.query else self.path or "/"

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    def authorization(self, scheme: str) -> str | None:
        given, _, value = self.headers.get("authorization", "").partition(" ")
        return value.strip() if given.lower() == scheme else None


@dataclass(frozen=True)
class Reply:
    """`data` is what the body says, when that is JSON or a FHIR resource, so that nobody parses it again."""

    status: int
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    data: Any = None
    refused: bool = False  # a failure that the status hides, such as a redirect to the login page
    delivery: Literal["whole", "hang"] = "whole"

    @property
    def failed(self) -> bool:
        return self.status >= 400 or self.refused or self.delivery != "whole"

    @property
    def retry_after_seconds(self) -> float | None:
        return float(self.headers["retry-after"]) if "retry-after" in self.headers else None

    def wire_headers(self) -> list[tuple[bytes, bytes]]:
        """A value may come from an agent, so whatever is not printable ASCII is percent-encoded."""
        return [
            (name.encode(), quote(value.strip(), PRINTABLE).encode()) for name, value in self.headers.items()
        ]

    def with_headers(self, headers: Mapping[str, str]) -> "Reply":
        return replace(self, headers={**self.headers, **headers})


def json_reply(status: int, data: Any, media_type: str = "application/json") -> Reply:
    return Reply(status, {"content-type": media_type}, to_json(data), data)


def parse_json(body: bytes) -> Any:
    """Raises ValueError for bad UTF-8, bad JSON, or nesting past 200 levels."""
    return from_json(body.decode("utf-8-sig"), allow_inf_nan=False)


def parse_parameters(text: str) -> Parameters:
    return parse_qsl(text, keep_blank_values=True)
