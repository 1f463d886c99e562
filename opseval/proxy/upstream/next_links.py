"""Finds a link to a next page that would take a client past opseval."""

import re
from collections.abc import Iterator

from stringzilla import contains

from opseval.core.http import Reply
from opseval.core.system import Note
from opseval.proxy.upstream.links import NEXT_KEY
from opseval.proxy.upstream.long_body import held_body

MAX_LINK_BYTES = 4096
RELATION = re.compile(rb'"rel(?:ation)?"\s*:\s*"next"')
UNDER_A_KEY = re.compile(rf'"{NEXT_KEY}"\s*:\s*(?:\{{\s*"href"\s*:\s*)?"[^"]{{0,300}}'.encode())
IN_A_HEADER = re.compile(r'<[^<>]*>[^<>]*;\s*rel\s*=\s*"?[\w ]*\bnext\b', re.IGNORECASE)
# It passes over a login, which is not to be shown.
ORIGIN = re.compile(r'["<]((?:https?:)?//)(?:[^/"?#>@]*@)?([^/"?#>]+)', re.IGNORECASE)


def notes_of_links_past(own_url: str, reply: Reply) -> tuple[Note, ...]:
    """Returns a note for each origin, other than opseval's own, that a reply's next links lead to."""
    links = IN_A_HEADER.findall(reply.headers.get("link", ""))
    body = held_body(reply)
    if contains(body, b"next") or contains(body, b"Next"):  # far quicker than the patterns
        links += _next_links_in(body)
    if not links:
        return ()
    found = filter(None, map(ORIGIN.search, links))
    origins = dict.fromkeys(each[1] + each[2] for each in found if each[2] != own_url.split("/")[2])
    return tuple(
        Note("next link", f"it leads past the proxy, to {each}, so later pages were not seen")
        for each in origins
    )


def _next_links_in(body: bytes) -> Iterator[str]:
    """Yields the text around each next link."""
    in_body = [_object_around(body, each.start()) for each in RELATION.finditer(body)]
    in_body += UNDER_A_KEY.findall(body)
    for each in in_body:
        yield each.replace(b"\\/", b"/").decode(errors="replace")


def _object_around(body: bytes, position: int) -> bytes:
    """Returns the text between the braces on either side of a position."""
    before = body[max(0, position - MAX_LINK_BYTES) : position]
    after = body[position : position + MAX_LINK_BYTES]
    return before.rpartition(b"{")[2] + after.partition(b"}")[0]
