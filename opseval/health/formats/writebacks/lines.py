"""One line of a note as a pattern. The line may end early, where the values that follow don't apply."""

import re
from collections.abc import Mapping
from typing import Any

from opseval.patterns.data import Text
from opseval.patterns.reading import NamedField, Reading
from opseval.patterns.text import NO_VALUE, PLACEHOLDER, TextPattern
from opseval.patterns.vocabulary import Place, Vocabulary

MAX_CHARACTERS = 2000


class LinePattern:
    """A line with names in it."""

    def __init__(self, source: str, vocabulary: Vocabulary, at: Place) -> None:
        self._whole = TextPattern(source, vocabulary, at)
        self.names = {each.name for each in self._whole.placeholders}
        ends = [each.end() for each in PLACEHOLDER.finditer(source) if each["name"]]
        shorter = [TextPattern(source[:end], vocabulary, at) for end in reversed(ends[:-1])]
        self._spellings = [self._whole, *shorter]

    def read(self, line: str) -> list[NamedField] | None:
        """Returns the values in a line, or None if it is not like this one."""
        for spelling in self._spellings if len(line) <= MAX_CHARACTERS else ():
            # An empty value at the end leaves a space, which an editor or a program may have cut.
            pieces = spelling.split(line) if spelling.split(line) is not None else spelling.split(f"{line} ")
            if pieces is None:
                continue
            reading = Reading()
            Text(spelling).read_pieces([_or_empty(each) for each in pieces], "line", reading)
            if not reading.differences:
                return reading.fields
        return None

    def fill(self, values: Mapping[str, Any]) -> str:
        return str(self._whole.fill(values) or "")


def _or_empty(piece: str) -> str:
    return "" if re.fullmatch(NO_VALUE, piece.strip()) else piece.strip()
