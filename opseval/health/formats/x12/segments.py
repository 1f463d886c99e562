"""An interchange as a list of segments. The delimiters come from its ISA."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from datetime import date, datetime

from anyascii import anyascii

from opseval.core.errors import OpsevalError

ISA_WIDTHS = (3, 2, 10, 2, 10, 2, 15, 2, 15, 6, 4, 1, 5, 9, 1, 1, 1)
MAX_CHARACTERS = 256 * 1024
CONTROLS = (*range(32), 127)
ISA_DELIMITER_PLACES = (11, 16)
# A line break is the terminator if a segment follows it. Any other is only layout, as in a wrapped file.
ISA = re.compile(
    r"(?P<elements>I\n*+S\n*+A\n*+(?P<separator>.)(?:(?:(?!(?P=separator))[\s\S])*+(?P=separator)){15})"
    r"\n*+(?P<component>.)(?:\n++(?=[^\w\s]|[\x1c-\x1f]))?(?P<terminator>[\s\S])"
)

Element = str | tuple[str, ...]  # a tuple is a composite


class UnreadableInterchange(OpsevalError):
    """Bytes with no whole ISA, so that there is nothing to acknowledge."""


@dataclass(frozen=True)
class Delimiters:
    """The four characters that divide an interchange."""

    element: str = "*"
    component: str = ":"
    repetition: str = "^"
    terminator: str = "~"


@dataclass(frozen=True)
class Segment:
    """One segment: `segment[0]` is its id, and `segment[1]` its first element. What isn't there is empty."""

    elements: tuple[Element, ...]

    def __getitem__(self, place: int) -> str:
        return self.part(place, 0)

    def part(self, place: int, component: int) -> str:
        element = self.elements[place] if place < len(self.elements) else ""
        parts = (element,) if isinstance(element, str) else element
        return parts[component].strip() if component < len(parts) else ""


NO_SEGMENT = Segment(("",))


def segment(*elements: object) -> Segment:
    return Segment(
        tuple(tuple(map(str, each)) if isinstance(each, tuple) else str(each) for each in elements)
    )


def find(segments: Iterable[Segment], name: str, *qualifiers: str) -> Segment:
    """Returns the first segment with this id and, if any are given, one of these first elements."""
    return next(
        (each for each in segments if each[0] == name and (not qualifiers or each[1] in qualifiers)),
        NO_SEGMENT,
    )


def read(content: bytes) -> tuple[Delimiters, list[Segment]]:
    if len(content) > MAX_CHARACTERS:
        raise UnreadableInterchange(f"An interchange may have at most {MAX_CHARACTERS // 1024} KB.")
    try:
        text = content.decode("utf-8-sig").lstrip().replace("\r", "\n")
    except UnicodeDecodeError:
        raise UnreadableInterchange("The interchange is not UTF-8 or ASCII text.") from None
    header = ISA.match(text)
    if not header:
        raise UnreadableInterchange(
            "An interchange starts with an ISA segment of 16 elements and a terminator."
        )
    parts = header["elements"].replace("\n", "").split(header["separator"])
    delimiters = Delimiters(header["separator"], header["component"], parts[11][:1], header["terminator"])
    rest = text[header.end() :]
    if delimiters.terminator != "\n":
        rest = rest.replace("\n", "")
    segments = [Segment((*parts[:16], delimiters.component))]
    for line in filter(None, map(str.strip, rest.split(delimiters.terminator))):
        elements = (each.split(delimiters.component) for each in line.split(delimiters.element))
        segments.append(Segment(tuple(tuple(each) if len(each) > 1 else each[0] for each in elements)))
    return delimiters, segments


def write(segments: Sequence[Segment], delimiters: Delimiters) -> bytes:
    """Returns the interchange's bytes, with its values in ASCII.

    X12 has no escapes, so a delimiter or a control character inside a value becomes a space.
    """
    blanks = dict.fromkeys((*CONTROLS, *map(ord, "".join(astuple(delimiters)))), " ")

    def written(element: Element) -> str:
        parts = (element,) if isinstance(element, str) else element
        text = delimiters.component.join(anyascii(each).translate(blanks) for each in parts)
        return text.rstrip(delimiters.component)

    lines = []
    for each in segments:
        elements = [each[0], *map(written, each.elements[1:])]  # an echoed id may have had more around it
        if each[0] == "ISA":
            for place in ISA_DELIMITER_PLACES:
                elements[place] = str(each.elements[place])
        lines.append(delimiters.element.join(elements).rstrip(delimiters.element))
    return "".join(line + delimiters.terminator for line in lines).encode()


def day(value: date) -> str:
    return value.isoformat().replace("-", "")


def period(start: date, end: date) -> str:
    return f"{day(start)}-{day(end)}"


def read_period(text: str) -> tuple[date, date] | None:
    """Returns the first and last day of a D8 date or an RD8 range, or None if it is neither."""
    first, _, last = text.partition("-")
    if not all(len(each) == 8 and each.isdigit() for each in (first, last or first)):
        return None
    try:
        return datetime.fromisoformat(first).date(), datetime.fromisoformat(last or first).date()
    except ValueError:
        return None
