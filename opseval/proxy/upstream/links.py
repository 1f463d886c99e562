"""Moves links from one origin to another, and leaves every other byte alone."""

import re
from urllib.parse import urlsplit

LINK_KEYS = "url|fullUrl|location|reference|href|self|first|last|next|prev|previous|nextLink|next_url"
DEFINITION = r'[^"]{0,300}(?:StructureDefinition|ValueSet|CodeSystem)\\?/'  # its URL is a name, and no link
LINK_HEADERS = ("location", "content-location", "operation-location", "link", "origin", "referer")
DEFAULT_PORTS = {"http": 80, "https": 443}
THIS_MACHINE = ("localhost", "127.0.0.1", "[::1]", "0.0.0.0")


class Relinker:
    """A rewriter of the links to one origin, however they spell it, in headers and in JSON."""

    def __init__(self, old_origin: str, new_origin: str) -> None:
        self._new = new_origin
        parts = urlsplit(old_origin)
        host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname or ""
        hosts = THIS_MACHINE if host in THIS_MACHINE else (host,)
        self._hosts = [each.encode() for each in hosts]
        is_default_port = parts.port in (None, DEFAULT_PORTS.get(parts.scheme))
        # A server behind a gateway that ends TLS writes its links with the other scheme.
        port = "(?::(?:80|443)?)?" if is_default_port else f":{parts.port}"
        origin = f"(?i:(?:https?:)?//(?:{'|'.join(map(re.escape, hosts))})){port}"
        self._in_header = re.compile(rf"(?:(?=h)|(?<![\w:/=])){origin}(?![\w.:@-])")
        escaped = origin.replace("/", r"\\?/")  # JSON may escape a slash
        self._in_json = re.compile(
            rf'"(?:{LINK_KEYS})"\s*:\s*"({escaped})(?=[\\/?#"])(?!{DEFINITION})'.encode()
        )

    def header(self, name: str, value: str) -> str:
        return self._in_header.sub(self._new, value) if name in LINK_HEADERS else value

    def json(self, body: bytes) -> bytes:
        lower = body.lower()
        if not any(each in lower for each in self._hosts):  # far quicker than the pattern
            return body
        return self._in_json.sub(lambda found: found[0].removesuffix(found[1]) + self._new.encode(), body)
