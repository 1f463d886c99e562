"""HL7 v2 messages, and their MLLP frames."""

import logging
import re
from collections.abc import Sequence

import hl7

from opseval.core.errors import OpsevalError

START = b"\x0b"
END = b"\x1c\r"
MAX_BYTES = 64 * 1024
MAX_DELIMITERS = 2000
ESCAPES = str.maketrans(
    {"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "~": "\\R\\", "&": "\\T\\"}
    | dict.fromkeys("\r\n\x0b\x1c", " ")
)

logging.getLogger("hl7").setLevel(logging.CRITICAL)  # an odd escape is the sender's news, not the user's

Field = str | tuple[str, ...]  # a tuple has components


class UnreadableMessage(OpsevalError):
    """Bytes that are no HL7 v2 message. The error's text says why."""


class Message:
    """A parsed HL7 v2 message."""

    def __init__(self, content: bytes) -> None:
        if len(content) > MAX_BYTES:
            raise UnreadableMessage(f"A message may have at most {MAX_BYTES // 1024} KB.")
        try:
            lines = re.split(r"[\r\n]+", content.decode("utf-8-sig").strip())
        except UnicodeDecodeError:
            raise UnreadableMessage("The message is not UTF-8 or ASCII text.") from None
        start = re.match(r"MSH([^\w\s])([^\w\s]{4})#?\1", lines[0])
        if not start or len({start[1], *start[2]}) < 5:
            raise UnreadableMessage(
                "A message starts with MSH, the field separator and four encoding characters."
            )
        if sum(map(content.count, (start[1] + start[2]).encode())) + len(lines) > MAX_DELIMITERS:
            raise UnreadableMessage(f"A message may have at most {MAX_DELIMITERS} delimiters.")
        text = "\r".join(line for line in lines if line[3:4] == start[1])
        # A layout command means nothing in ADT, and the library would obey one that asks for a billion lines.
        escape = re.escape(start[2][2])
        ends = re.escape(start[1] + start[2])
        sequences = re.compile(rf"{escape}(\.?)[^{ends}\r]*{escape}")
        self._message = hl7.parse(
            text[:8] + sequences.sub(lambda each: " " if each[1] else each[0], text[8:])
        )

    def has(self, name: str) -> bool:
        return any(str(each[0]) == name for each in self._message)

    def get(self, name: str, field: int, component: int = 1, repetition: int = 1) -> str:
        """Returns a value, or "" if it isn't there. MSH-1 is the field separator, as the standard counts."""
        try:
            return str(self._message.extract_field(name, 1, field, repetition, component)).strip()
        except (LookupError, ValueError):
            return ""

    def repeats(self, name: str, field: int) -> list[str]:
        """Returns the first component of each repetition."""
        return list(filter(None, (self.get(name, field, 1, repetition) for repetition in range(1, 11))))


def write(segments: Sequence[Sequence[Field]]) -> bytes:
    """Returns the message of these segments. Each starts with its name, and after MSH comes MSH-3."""

    def written(field: Field) -> str:
        components = (field,) if isinstance(field, str) else field
        return "^".join(each.translate(ESCAPES) for each in components)

    lines = ("|".join(map(written, each)) for each in segments)
    return "".join(re.sub(r"^MSH", r"MSH|^~\\&", line) + "\r" for line in lines).encode()
