"""Moves links from one origin to another, and leaves every other byte alone."""

import re
from urllib.parse import urlsplit

# As in `next`, `nextLink`, `next_page_url` and `@odata.nextLink`.
PAGE_WORDS = "(?i:[_-]?page)?(?i:[_-]?(?:url|uri|link|href))?"
NEXT_KEY = rf"(?:@odata\.)?[Nn]ext{PAGE_WORDS}"
LINK_KEYS = f"url|fullUrl|location|reference|href|{NEXT_KEY}|(?:self|first|last|prev|previous){PAGE_WORDS}"
DEFINITION = r'[^"]{0,300}(?:StructureDefinition|ValueSet|CodeSystem)\\?/'  # its URL is a name, and no link
LINK_HEADERS = ("location", "content-location", "operation-location", "link", "origin", "referer")
DEFAULT_PORTS = {"http": 80, "https": 443}
THIS_MACHINE = ("localhost", "127.0.0.1", "[::1]", "0.0.0.0")


def origin_pattern(url: str) -> str:
    """Returns a regular expression for each way to spell a URL's origin, also inside JSON."""
    parts = urlsplit(url)
    hosts = "|".join(map(re.escape, _hosts(url)))
    is_default_port = parts.port in (None, DEFAULT_PORTS.get(parts.scheme))
    port = "(?::(?:80|443)?)?" if is_default_port else f":{parts.port}"
    # Either scheme, since a server behind a gateway that ends TLS writes its links with the other.
    return rf"(?i:(?:https?:|(?<![\w:/=]))\\?/\\?/(?:{hosts})){port}(?![\w.:@-])"


def _hosts(url: str) -> tuple[str, ...]:
    name = urlsplit(url).hostname or ""
    host = f"[{name}]" if ":" in name else name
    return THIS_MACHINE if host in THIS_MACHINE else (host,)


class Relinker:
    """A rewriter of the links to one origin, in headers and in JSON."""

    def __init__(self, old_origin: str, new_origin: str) -> None:
        self._new = new_origin
        self._hosts = [each.encode() for each in _hosts(old_origin)]
        origin = origin_pattern(old_origin)
        self._in_header = re.compile(origin)
        self._in_json = re.compile(rf'"(?:{LINK_KEYS})"\s*:\s*"({origin})(?!{DEFINITION})'.encode())

    def header(self, name: str, value: str) -> str:
        return self._in_header.sub(self._new, value) if name in LINK_HEADERS else value

    def json(self, body: bytes) -> bytes:
        lower = body.lower()
        if not any(each in lower for each in self._hosts):  # far quicker than the pattern
            return body
        return self._in_json.sub(lambda found: found[0].removesuffix(found[1]) + self._new.encode(), body)
