"""Reads TOML with the spelling of its values, and says on which line a value stands."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opseval.core import files
from opseval.core.errors import UsageError
from opseval.core.spelt_numbers import as_spelt
from opseval.core.stray_characters import not_utf8, stray_character_hint
from opseval.core.yaml_text import TOO_DEEP, Position

STRING_OR_COMMENT = re.compile(
    r'''(?s:"""(?:\\.|[^\\])*?"{3,5})|(?s:\'{3}.*?\'{3,5})|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*'''
)
BEFORE_A_VALUE = re.compile(r"[ \t]*[=.]|\][ \t]*(?:$|#)", re.MULTILINE)
# A date, a time, or a whole number that Python would spell otherwise.
ODDLY_SPELT = re.compile(
    r"(?<=[=,\[])\s*(?P<value>(?P<time>\d{4}-\d\d-\d\d(?:[Tt ]\d\d:[\d:.Zz+-]+)?|\d\d:[\d:.]+)"
    r"|\+\d[\d_]*|0[xob]\w+|\d+_[\d_]+)(?=\s*(?:[,}\n]|\Z)|\s*\]\s*[,}])"
)
STAND_IN = "{}e999"  # a float that no one writes, since the parser lets us read only floats ourselves
NEEDS_QUOTES = 'the value is not a number, a date, true or false; put text in quotes, as in "00431"'
BACKSLASH = "in double quotes, write a backslash twice, or use single quotes"
# The start of the parser's words for a mistake, and the user's.
PLAIN_PROBLEMS = {
    "Invalid value": NEEDS_QUOTES,
    "Expected newline": NEEDS_QUOTES,
    "Unescaped": BACKSLASH,
    "Invalid hex value": BACKSLASH,
    "Cannot declare": "this table is repeated",
    "Invalid statement": "expected `key = value` or `[table]`",
    "Unterminated string": "a quote that opens here is never closed",
}


@dataclass(frozen=True)
class TomlDocument(files.Document):
    """The content of a TOML file, which can still say where a value was written."""

    text: str = ""

    def origin(self, at: files.Place, word: str = "") -> tuple[Path, Position]:
        """Returns the file, and where a value was written in it."""
        text = _masked(self.text)
        position = 0
        # tomllib keeps no positions, so each step of the place is looked for after the one before.
        for step in at:
            key = re.compile(rf"""(?<![\w-]){re.escape(str(step))}(?=["']?[ \t]*[=.\]])""")
            if found := key.search(text, position):
                position = found.end()
        line = text.count("\n", 0, position) + 1
        return self.paths[0], Position(len(at), line, stray_character_hint(self.text.split("\n"), line, line))


def read_toml(path: Path) -> TomlDocument:
    """Returns a file's content. Raises a UsageError that names the line of a mistake."""
    try:
        text = files.read_bytes(path).decode("utf-8-sig")
        tomllib.loads(text)
        data = _with_spellings(text)
    except UnicodeDecodeError as error:
        raise not_utf8(path, error) from None
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(path, text, error) from None
    except (RecursionError, ValueError):
        raise UsageError(f"{path}: a value is too long, or {TOO_DEEP}") from None
    files.limit(path, data)
    return TomlDocument((path,), data, text)


def _with_spellings(text: str) -> dict[str, Any]:
    """Returns the data in valid TOML. A date is text, and a number keeps its spelling."""
    odd: dict[str, Any] = {}
    for found in reversed(list(ODDLY_SPELT.finditer(_masked(text)))):
        spelling = found["value"]
        stand_in = STAND_IN.format(len(odd))
        odd[stand_in] = spelling if found["time"] else as_spelt(int(spelling, 0), spelling)
        text = text[: found.start("value")] + stand_in + text[found.end("value") :]
    return tomllib.loads(
        text, parse_float=lambda each: odd[each] if each in odd else as_spelt(float(each), each)
    )


def _masked(text: str) -> str:
    """Returns the text with spaces in place of its comments, and of each string that is not a key."""

    def mask(found: re.Match[str]) -> str:
        is_key = not found[0].startswith("#") and BEFORE_A_VALUE.match(text, found.end())
        return found[0] if is_key and "=" not in found[0] else re.sub(r"[^\n]", " ", found[0])

    return STRING_OR_COMMENT.sub(mask, text)


def _syntax_error(path: Path, text: str, error: tomllib.TOMLDecodeError) -> UsageError:
    problem, _, position = str(error).rpartition(" (at ")
    lines = text.rstrip().split("\n")
    found = re.search(r"\d+", position)
    number = min(int(found[0]), len(lines)) if found else len(lines)
    if problem == "Unterminated string" and '"""' in text:
        number = text.count("\n", 0, text.rindex('"""')) + 1
    if problem == "Cannot overwrite a value":
        problem = f"the key {lines[number - 1].partition('=')[0].strip()} is repeated"
    problem = next((plain for start, plain in PLAIN_PROBLEMS.items() if problem.startswith(start)), problem)
    return UsageError(f"{path}:{number}: {problem}{stray_character_hint(lines, number, number)}")
