"""Names the characters in a file that can't be seen, or that look like others."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from opseval.core.errors import UsageError

INVISIBLE_CATEGORIES = ("Cc", "Cf", "Zs", "Zl", "Zp")
# What a word processor or another keyboard puts in the place of plain punctuation.
LOOKALIKES = {
    "\u2018": "'",
    "\u2019": "'",
    "\u201c": '"',
    "\u201d": '"',
    "\u2010": "-",
    "\u2011": "-",
    "\u2013": "-",
    "\u2014": "-",
    "\u2212": "-",
    "\uff0c": ",",
    "\uff1a": ":",
    "\uff1d": "=",
}
CYRILLIC_OR_GREEK_IN_A_LATIN_WORD = re.compile(r"(?<=[A-Za-z])[\u0370-\u04ff]|[\u0370-\u04ff](?=[A-Za-z])")


def is_invisible(character: str) -> bool:
    return character not in " \t\r\n" and unicodedata.category(character) in INVISIBLE_CATEGORIES


def stray_character_hint(lines: Sequence[str], first: int, last: int) -> str:
    """Returns a clause about the first such character from one line to another, or "". Lines count from 1."""
    first = max(first, 1)
    for number, line in enumerate(lines[first - 1 : last], first):
        for index, character in enumerate(line):
            is_foreign = not character.isascii() and CYRILLIC_OR_GREEK_IN_A_LATIN_WORD.match(line, index)
            if hint := hint_about(character, number, index + 1, is_foreign=bool(is_foreign)):
                return hint
    return ""


def hint_about(character: str, line: int, column: int, *, is_foreign: bool = False) -> str:
    """Returns a clause about one character, or "" if it is what it seems."""
    if character in LOOKALIKES:
        remedy = f"type {LOOKALIKES[character]} there"
    elif is_foreign:
        remedy = "type the Latin letter there"
    elif character and is_invisible(character):
        remedy = "type a plain space there" if unicodedata.category(character) == "Zs" else "remove it"
    else:
        return ""
    name = unicodedata.name(character, "control character").lower()
    return f"; line {line} has U+{ord(character):04X} ({name}) in column {column}, so {remedy}"


def not_utf8(path: Path, error: UnicodeDecodeError) -> UsageError:
    """Returns the error for a file of any kind whose bytes are not text."""
    line = error.object.count(b"\n", 0, error.start) + 1
    return UsageError(f"{path}:{line}: this line is not UTF-8 text; save the file as UTF-8")
