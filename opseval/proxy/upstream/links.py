"""Moves links from one origin to another, and leaves every other byte alone."""

import re
from collections.abc import AsyncIterator, Mapping
from urllib.parse import urlsplit

from stringzilla import contains

# As in `next`, `nextLink`, `next_page_url` and `@odata.nextLink`.
PAGE_WORDS = "(?i:[_-]?page)?(?i:[_-]?(?:url|uri|link|href))?"
NEXT_KEY = rf"(?:@odata\.)?[Nn]ext{PAGE_WORDS}"
LINK_KEYS = f"url|fullUrl|location|reference|href|{NEXT_KEY}|(?:self|first|last|prev|previous){PAGE_WORDS}"
DEFINITION = r'[^"]{0,300}(?:StructureDefinition|ValueSet|CodeSystem)\\?/'  # its URL is a name, and no link
LINK_HEADERS = frozenset(("location", "content-location", "operation-location", "link", "origin", "referer"))
DEFAULT_PORTS = {"http": 80, "https": 443}
THIS_MACHINE = ("localhost", "127.0.0.1", "[::1]", "0.0.0.0")
MAX_LINK_BYTES = 1024  # in a stream: from a key, past its origin, to as far as DEFINITION looks


def origin_pattern(url: str) -> str:
    """Returns a regular expression for each way to spell a URL's origin, also inside JSON."""
    hosts = "|".join(map(re.escape, _hosts(url)))
    port = _written_port(url) or "(?::(?:80|443)?)?"
    # Either scheme, since a server behind a gateway that ends TLS writes its links with the other.
    return rf"(?i:(?:https?:|(?<![\w:/=]))\\?/\\?/(?:{hosts})){port}(?![\w.:@-])"


def _written_port(url: str) -> str:
    """Returns the port that every link to a URL's origin must have, such as ":8080", or else nothing."""
    parts = urlsplit(url)
    return "" if parts.port in (None, DEFAULT_PORTS.get(parts.scheme)) else f":{parts.port}"


def _hosts(url: str) -> tuple[str, ...]:
    name = urlsplit(url).hostname or ""
    host = f"[{name}]" if ":" in name else name
    return THIS_MACHINE if host in THIS_MACHINE else (host,)


class Relinker:
    """A rewriter of the links to one origin, in headers and in JSON."""

    def __init__(self, old_origin: str, new_origin: str) -> None:
        self._new = new_origin
        self._hosts = [each.encode() for each in _hosts(old_origin)]
        self._port = _written_port(old_origin).encode()
        origin = origin_pattern(old_origin)
        self._in_header = re.compile(origin)
        self._in_json = re.compile(rf'"(?:{LINK_KEYS})"\s*:\s*"({origin})(?!{DEFINITION})'.encode())

    def header(self, name: str, value: str) -> str:
        return self._in_header.sub(self._new, value) if name in LINK_HEADERS else value

    def headers(self, headers: Mapping[str, str]) -> Mapping[str, str]:
        if LINK_HEADERS.isdisjoint(headers):
            return headers
        return {name: self.header(name, value) for name, value in headers.items()}

    def json(self, body: bytes) -> bytes:
        return self._in_json.sub(self._moved, body) if self._may_have_link(body) else body

    async def json_stream(self, parts: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """Yields JSON with its links moved. It holds the latest bytes back, since a link may go on."""
        text = b""
        async for part in parts:
            text += part
            end = max(0, len(text) - MAX_LINK_BYTES)
            pieces: list[bytes] = []
            position = 0
            for found in self._in_json.finditer(text) if self._may_have_link(text) else ():
                if found.start() < end:
                    pieces += text[position : found.start()], self._moved(found)
                    position = found.end()
            end = max(end, position)
            yield b"".join((*pieces, text[position:end]))
            text = text[end:]
        yield self.json(text)

    def _may_have_link(self, body: bytes) -> bool:
        """Whether the origin's port or host is in a body. It is far quicker than the pattern."""
        if self._port:
            return bool(contains(body, self._port))
        lower = body.lower()
        return any(contains(lower, each) for each in self._hosts)

    def _moved(self, link: re.Match[bytes]) -> bytes:
        return link[0].removesuffix(link[1]) + self._new.encode()
