"""Moves links from one origin to another, and leaves every other byte alone."""

import re

LINK_KEYS = "url|fullUrl|location|reference|href|self|first|last|next|prev|previous|nextLink|next_url"
DEFINITION = r'[^"]{0,300}(?:StructureDefinition|ValueSet|CodeSystem)\\?/'  # its URL is a name, and no link
LINK_HEADERS = ("location", "content-location", "link", "origin", "referer")


class Relinker:
    """A rewriter of the links to one origin, in headers and in JSON."""

    def __init__(self, old_origin: str, new_origin: str) -> None:
        self._new = new_origin
        self._host = old_origin.rpartition("/")[2].encode()
        self._in_header = re.compile(re.escape(old_origin) + r"(?![\w.:@-])")
        origin = re.escape(old_origin).replace("/", r"\\?/")  # JSON may escape a slash
        pattern = rf'"(?:{LINK_KEYS})"\s*:\s*"({origin})(?=[\\/?"])(?!{DEFINITION})'
        self._in_json = re.compile(pattern.encode())

    def header(self, name: str, value: str) -> str:
        return self._in_header.sub(self._new, value) if name in LINK_HEADERS else value

    def json(self, body: bytes) -> bytes:
        if self._host not in body:  # far quicker than the pattern
            return body
        return self._in_json.sub(lambda found: found[0].removesuffix(found[1]) + self._new.encode(), body)


def for_loopback(cookie: str) -> str:
    """Returns a Set-Cookie value that a client will keep for plain HTTP on another host."""
    return re.sub(r"(?i);\s*(domain=[^;]*|secure\s*(?=;|$))", "", cookie)
