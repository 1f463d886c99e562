"""HL7 v2 messages, and their MLLP frames."""

import logging
import re
from collections.abc import Sequence

import hl7
import hl7.util

from opseval.core.errors import OpsevalError

START = b"\x0b"
END = b"\x1c\r"
MAX_BYTES = 64 * 1024
MAX_DELIMITERS = 2000
MAX_REPETITIONS = 50
NULL = '""'  # a value that says to clear what is stored, where an empty one leaves it
# By MSH-18. Any other message is read as UTF-8, which ASCII is a part of.
CHARACTER_SETS = {f"8859/{part}".encode(): f"iso8859-{part}" for part in (*range(1, 10), 15)}
HIGHLIGHTING = ("H", "N")  # the escapes that start and end it
ESCAPES = str.maketrans(
    {chr(each): f"\\X{each:02X}\\" for each in range(32)}
    | {"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "~": "\\R\\", "&": "\\T\\"}
    | dict.fromkeys("\r\n\x0b\x1c", " ")
)

# An odd escape is the sender's news, not the user's. The library names this logger for its file's path.
hl7.util.logger.setLevel(logging.CRITICAL)

Field = str | tuple[str, ...]  # a tuple has components


class UnreadableMessage(OpsevalError):
    """Bytes that are no HL7 v2 message. The error's text says why."""


class Message:
    """A parsed HL7 v2 message."""

    def __init__(self, content: bytes) -> None:
        if len(content) > MAX_BYTES:
            raise UnreadableMessage(f"A message may have at most {MAX_BYTES // 1024} KB.")
        encoding = _encoding(content)
        try:
            lines = re.split(r"[\r\n]+", _decoded(content, encoding).strip())
        except UnicodeDecodeError:
            raise UnreadableMessage(
                "The message is not UTF-8, and MSH-18 names no set that it is in."
            ) from None
        start = re.match(r"MSH([^\w\s])([^\w\s]{4})#?\1", lines[0])
        if not start or len({start[1], *start[2]}) < 5:
            raise UnreadableMessage(
                "A message starts with MSH, the field separator and four encoding characters."
            )
        if sum(map(content.count, (start[1] + start[2]).encode())) + len(lines) > MAX_DELIMITERS:
            raise UnreadableMessage(f"A message may have at most {MAX_DELIMITERS} delimiters.")
        text = "\r".join(line for line in lines if line[3:4] == start[1])
        self._message = hl7.parse(text[:8] + _with_plain_escapes(text[8:], start[1] + start[2], encoding))

    def has(self, name: str) -> bool:
        return any(str(each[0]) == name for each in self._message)

    def get(self, name: str, field: int, component: int = 1, repetition: int = 1, part: int = 1) -> str:
        """Returns a value, or "" if it isn't there. MSH-1 is the field separator, as the standard counts."""
        try:
            return str(self._message.extract_field(name, 1, field, repetition, component, part)).strip()
        except (LookupError, ValueError):
            return ""

    def repetitions(self, name: str, field: int) -> list[int]:
        """Returns the number of each repetition that has a first component."""
        return [
            each for each in range(1, MAX_REPETITIONS + 1) if self.get(name, field, 1, each) not in ("", NULL)
        ]

    def segments(self) -> list[str]:
        """Returns each segment after the MSH as text, without the empty fields at its end."""
        return [str(each).rstrip(self.get("MSH", 1)) for each in self._message[1:]]


def _encoding(content: bytes) -> str:
    header = re.split(rb"[\r\n]", content.strip(), maxsplit=1)[0]
    fields = header.split(header[3:4] or b"|")
    return CHARACTER_SETS.get(b"".join(fields[17:18]), "utf-8-sig")


def _decoded(content: bytes, encoding: str) -> str:
    """Returns a message's text. Bytes that are valid UTF-8 are hardly ever anything else."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode(encoding)


def _with_plain_escapes(text: str, delimiters: str, encoding: str) -> str:
    """Returns a message's text without the escapes that the library gets wrong.

    It takes each byte of a hexadecimal escape for a character, turns highlighting into underscores, and
    would obey a layout command that asks for a billion lines.
    """
    escape = delimiters[3]
    mark = re.escape(escape)
    names = dict(zip(delimiters, "FSRET", strict=True))

    def escaped(character: str) -> str:
        """Returns a decoded character in a form that can't be taken for a delimiter."""
        if character.isascii():
            return f"{escape}X{ord(character):02X}{escape}"
        return f"{escape}{names[character]}{escape}" if character in names else character

    def plain(found: re.Match[str]) -> str:
        if found["layout"]:
            return " "
        if found[0][1:-1] in HIGHLIGHTING:
            return ""
        if not found["bytes"]:
            return found[0]
        try:
            decoded = bytes.fromhex(found[0].replace(escape, "").replace("X", "")).decode(encoding)
        except ValueError:
            return found[0]
        return "".join(map(escaped, decoded))

    hexadecimal = rf"(?P<bytes>(?:{mark}X[0-9A-Fa-f]+{mark})+)"
    return re.sub(rf"{hexadecimal}|{mark}(?P<layout>\.?)[^{re.escape(delimiters)}\r]*{mark}", plain, text)


def write(segments: Sequence[Sequence[Field]]) -> bytes:
    """Returns the message of these segments. Each starts with its name, and after MSH comes MSH-3."""

    def written(field: Field) -> str:
        components = (field,) if isinstance(field, str) else field
        return "^".join(each.translate(ESCAPES) for each in components)

    lines = ("|".join(map(written, each)) for each in segments)
    return "".join(re.sub(r"^MSH", r"MSH|^~\\&", line) + "\r" for line in lines).encode()
