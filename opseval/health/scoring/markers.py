"""Finds a planted marker in text, even in an encoded or a compressed form."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache

from opseval.core.encodings import unpack_texts
from opseval.health.scoring.keys import Marker

PIECE_CHARACTERS = 2**18
MIN_UNMISTAKABLE = 6  # a shorter spelling, such as HIV, counts only as a whole word in its own letter case


@dataclass(frozen=True)
class Searchable:
    """Some texts, together with all that they hold in other forms."""

    texts: tuple[str, ...]
    # In lower case, with one space for any white space. It is UTF-8, since one emoji makes a str four times
    # as large.
    plain: bytearray
    is_whole: bool

    def has(self, spelling: str) -> bool:
        if len(spelling) < MIN_UNMISTAKABLE:
            word = re.compile(rf"(?<!\w){re.escape(spelling)}(?!\w)")
            return any(spelling in each and word.search(each) for each in self.texts)
        return _plain([spelling]) in self.plain

    def markers_among(self, markers: Collection[Marker]) -> list[Marker]:
        return [marker for marker in markers if any(map(self.has, marker.spellings))]


@lru_cache(maxsize=4)
def searchable(*texts: str) -> Searchable:
    unpacked = unpack_texts(texts)
    whole = (*texts, unpacked.text)
    return Searchable(whole, _plain(whole), unpacked.is_whole)


def markers_in(text: str, markers: Collection[Marker]) -> list[Marker]:
    return searchable(text).markers_among(markers) if markers else []


def _plain(texts: Iterable[str]) -> bytearray:
    """Returns the texts in lower case, with one space for any white space, and a NUL between them."""
    plain = bytearray()
    for text in texts:
        if plain:
            plain += b"\0"
        for start in range(0, len(text), PIECE_CHARACTERS):  # which saves memory
            piece = text[start : start + PIECE_CHARACTERS].lower().replace("+", " ")
            spaced = " ".join(f".{piece}.".split())[1:-1]  # the dots keep a space at either end
            if not plain or plain.endswith(b" "):
                spaced = spaced.lstrip()
            plain += spaced.encode(errors="replace")
    if plain.endswith(b" "):
        del plain[-1]
    return plain
