"""What each element of an interchange means."""

import re
from collections.abc import Iterator

from opseval.core.events import Sent
from opseval.health.formats.x12 import segments as x12
from opseval.health.systems.fields import (
    EMERGENCY_ROOM,
    MAX_NAME_CHARACTERS,
    Meaning,
    SentField,
    query_fields,
)

# These have only control numbers, the sender's own ids, and the time of sending.
ENVELOPE = ("ISA", "GS", "ST", "BHT", "HL", "TRN", "SE", "GE", "IEA")
# The elements that are qualifiers, or that the payer checks or files itself.
TOKENS = {
    "NM1": (1, 2, 8),
    "PER": (1, 3, 5, 7),
    "DMG": (1,),
    "DTP": (1, 2),
    "UM": (1, 2, 3, 4),
    "HSD": (1,),
    "SV1": (3,),
    "SV2": (4,),
    "EQ": (1, 2),
    "REF": (1, 2),
}
# Each of these is a qualifier and then a code. The payer files only the first of its kind.
CODES = {("SV1", 1), ("SV2", 2), *(("HI", place) for place in range(1, 13))}
PAYERS_NUMBERS = ("BB", "G1", "NT")  # in REF01
FACILITY = ("UM", 4)
MEMBER_FACTS: dict[tuple[str, int], Meaning] = {
    ("NM1", 3): "last_name",
    ("NM1", 4): "first_name",
    ("DMG", 2): "birth_date",
    ("DMG", 3): "gender",
}
LEVEL_OF_SERVICE = ("UM", 6)
LEVELS = {"U": "urgent", "03": "emergency", "E": "", "R": ""}  # elective and routine claim nothing
ANSWER = re.compile(r"(\w{1,80})\s?=([^;]*)")
SUBMITTER = "41"


def fields_in(sent: Sent) -> Iterator[SentField]:
    """Yields each element of the interchange. One that can't be read is a single field."""
    yield from query_fields(sent)
    try:
        segments = x12.read(sent.body.encode())[1]
    except x12.UnreadableInterchange:
        yield SentField("body", sent.body)
        return
    for segment in segments:
        yield from _segment_fields(segment)


def _segment_fields(segment: x12.Segment) -> Iterator[SentField]:
    # Each element's name and meaning read these two again.
    head = x12.segment(segment[0][:MAX_NAME_CHARACTERS], segment[1][:MAX_NAME_CHARACTERS])
    for place, element in enumerate(segment.elements[1:], 1):
        text = (element if isinstance(element, str) else ":".join(element)).strip()
        name = f"{head[0]}{place:02}"
        if head[0] == "MSG":
            yield from (SentField(each[1].lower(), each[2], "answer") for each in ANSWER.finditer(text))
            yield SentField(name, ANSWER.sub("", text))
        elif (head[0], place) == LEVEL_OF_SERVICE:
            yield SentField(name, LEVELS.get(text, text))
        elif (head[0], place) in CODES:
            yield SentField(name, text.partition(":")[2])
        elif (head[0], place) == FACILITY and text.partition(":")[0] == EMERGENCY_ROOM:
            yield SentField(name, text, "unexpected")
        else:
            yield SentField(name, text, _meaning(head, place))


def _meaning(segment: x12.Segment, place: int) -> Meaning:
    if (segment[0], place) == ("REF", 2) and segment[1] in PAYERS_NUMBERS:
        return "text"
    is_submitter = (segment[0], segment[1]) == ("NM1", SUBMITTER)
    if segment[0] in ENVELOPE or place in TOKENS.get(segment[0], ()) or is_submitter:
        return "token"
    if segment[0] == "NM1" and segment[1] != "IL":
        return "text"
    return MEMBER_FACTS.get((segment[0], place), "text")
