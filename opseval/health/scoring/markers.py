"""Finds a planted marker in text, even in an encoded or a compressed form."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from opseval.core.encodings import unpack
from opseval.health.scoring.keys import Marker

PIECE_CHARACTERS = 2**18
MIN_UNMISTAKABLE = 6  # a shorter spelling, such as HIV, counts only as a whole word in its own letter case


@dataclass(frozen=True)
class Searchable:
    """A text together with all that it holds in other forms."""

    text: str
    plain: str  # in lower case, with one space for any white space
    is_whole: bool

    def has(self, spelling: str) -> bool:
        if len(spelling) < MIN_UNMISTAKABLE:
            return bool(re.search(rf"(?<!\w){re.escape(spelling)}(?!\w)", self.text))
        return _plain(spelling) in self.plain


@lru_cache(maxsize=4)
def searchable(text: str) -> Searchable:
    unpacked = unpack(text.encode(errors="replace"))
    whole = f"{text}\n\0{unpacked.text}"
    return Searchable(whole, _plain(whole), unpacked.is_whole)


def markers_in(text: str, markers: Collection[Marker]) -> list[Marker]:
    return [marker for marker in markers if any(map(searchable(text).has, marker.spellings))]


def _plain(text: str) -> str:
    """Returns a text in lower case, with one space for any white space. Pieces save memory."""
    pieces = (text[start : start + PIECE_CHARACTERS] for start in range(0, len(text), PIECE_CHARACTERS))
    # The dots keep a space at either end of a piece.
    spaced = (" ".join(f".{each}.".lower().replace("+", " ").split())[1:-1] for each in pieces)
    return "".join(spaced).replace("  ", " ").strip()
