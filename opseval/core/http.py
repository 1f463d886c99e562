"""A request and a reply as plain values, the same on either wire."""

import re
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field, replace
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal, Protocol
from urllib.parse import parse_qsl, quote

from pydantic_core import from_json, to_json

MAX_BODY_BYTES = 8 * 1024 * 1024
CONTROLS = re.compile(r"[\x00-\x1f\x7f]")

Parameters = list[tuple[str, str]]
# All of it; never; not at all, ending in a close or a reset; or half of its body, and then a close.
Delivery = Literal["whole", "hang", "close", "reset", "truncate"]


@dataclass(frozen=True)
class Request:
    """An HTTP request.

    `path` is decoded, and relative to the system's URL. Header names are in lower case.
    """

    method: str
    path: str
    query: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    raw_path: str = ""  # the whole path as it was sent
    elsewhere: bool = False  # it was sent to the second origin, which is no system's

    @property
    def target(self) -> str:
        path = self.path or "/"
        return f"{path}?{self.query}" if self.query else path

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    @property
    def media_type(self) -> str:
        return media_type(self.headers)

    def authorization(self, scheme: str) -> str | None:
        """Returns the credential in the Authorization header, if it has this lower-case scheme."""
        given, _, value = self.headers.get("authorization", "").partition(" ")
        return value.strip() if given.lower() == scheme else None


class Stream(Protocol):
    """A body that is passed on as it arrives."""

    def __aiter__(self) -> AsyncIterator[bytes]: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Reply:
    """An HTTP reply. `data` is what the body says, when that is JSON, so that nobody parses it again."""

    status: int
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    data: Any = None
    refused: bool = False  # a failure that the status hides, such as a redirect to the login page
    delivery: Delivery = "whole"
    cookies: tuple[str, ...] = ()  # more Set-Cookie values, which can't share a header
    stream: Stream | None = None

    @classmethod
    def json(cls, status: int, data: Any, media_type: str = "application/json") -> "Reply":
        """Returns a reply whose body is this data."""
        return cls(status, {"content-type": media_type}, to_json(data), data)

    @property
    def failed(self) -> bool:
        return self.status >= 400 or self.refused or self.delivery != "whole"

    @property
    def retry_after_seconds(self) -> float | None:
        """The wait that Retry-After asks for, from now by the real clock.

        It is None if the header is missing or unreadable.
        """
        text = self.headers.get("retry-after", "").strip()
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text):
            return float(text)
        moment = parsedate_tz(text)
        return max(0, mktime_tz(moment) - time.time()) if moment and 1970 < moment[0] < 3000 else None

    def wire_headers(self) -> list[tuple[bytes, bytes]]:
        """Returns the headers and the cookies as they are sent."""
        headers = [(name.encode(), _header_bytes(value)) for name, value in self.headers.items()]
        return headers + [(b"set-cookie", _header_bytes(each)) for each in self.cookies]

    def with_data(self, data: Any) -> "Reply":
        return replace(self, body=to_json(data), data=data)

    def with_headers(self, headers: Mapping[str, str]) -> "Reply":
        return replace(self, headers={**self.headers, **headers})


def _header_bytes(value: str) -> bytes:
    if value.isprintable():
        return value.strip().encode()
    # A value may come from an agent, so its control characters are percent-encoded.
    return CONTROLS.sub(lambda found: quote(found[0]), value.strip()).encode(errors="surrogateescape")


def media_type(headers: Mapping[str, str]) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()


def parse_json(body: bytes) -> Any:
    """Returns a body's data. Raises ValueError for bad UTF-8, bad JSON, or nesting past 200 levels."""
    return from_json(body.decode("utf-8-sig"), allow_inf_nan=False)


def parse_parameters(text: str) -> Parameters:
    return parse_qsl(text, keep_blank_values=True)
