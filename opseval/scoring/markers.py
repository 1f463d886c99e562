"""Finds a planted marker in text, even inside base64."""

import base64
import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from opseval.scoring.key import Marker

LINE_BREAKS = re.compile(r"[\r\n]|\\[rn]")
BASE64 = re.compile(r"[A-Za-z0-9+/]{4,}")


def markers_in(text: str, markers: Collection[Marker]) -> list[Marker]:
    if not markers:
        return []
    lowered, unwrapped = text.lower(), LINE_BREAKS.sub("", text)

    def has(spelling: str) -> bool:
        if spelling.lower() in lowered:
            return True
        # An encoded form says too little of its first and last letters: it takes the 17th for the 14th.
        is_suspect = any(map(unwrapped.__contains__, _encoded(spelling)))
        return is_suspect and any(spelling.encode() in each for each in _decoded(unwrapped, times=2))

    return [marker for marker in markers if any(map(has, marker.spellings))]


def _decoded(text: str, times: int) -> Iterator[bytes]:
    """All that could be base64, from each of the four places at which a group can start."""
    runs = BASE64.findall(text)
    for start in range(4):
        content = b" ".join(base64.b64decode(_whole(run[start:])) for run in runs)
        yield content
        if times > 1:
            yield from _decoded(content.decode("latin-1"), times - 1)


def _whole(run: str) -> str:
    return run + "A" * (-len(run) % 4)


@lru_cache(maxsize=1024)
def _encoded(spelling: str) -> tuple[str, ...]:
    """Twice too, since a resource with encoded data may itself be encoded for upload."""
    once = _base64_forms(spelling)
    return (*once, *(twice for form in once for twice in _base64_forms(form)))


def _base64_forms(text: str) -> list[str]:
    """The characters that the text alone decides, at each of the three offsets that it can start on."""
    content = text.encode()
    return [
        base64.b64encode(bytes(offset) + content).decode()[
            (offset * 4 + 2) // 3 : (offset + len(content)) * 4 // 3
        ]
        for offset in range(3)
    ]
