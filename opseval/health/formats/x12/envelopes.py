"""Puts one transaction in its envelopes, and takes it out of them."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import datetime

from anyascii import anyascii

from opseval.core.errors import OpsevalError
from opseval.health.formats.x12.segments import ISA_WIDTHS, Delimiters, Segment, find, segment

# By transaction: the functional group's code, and the guide's version.
GUIDES = {
    "270": ("HS", "005010X279A1"),
    "271": ("HB", "005010X279A1"),
    "276": ("HR", "005010X212"),
    "277": ("HN", "005010X212"),
    "278": ("HI", "005010X217"),
    "999": ("FA", "005010X231A1"),
}
INQUIRY_GUIDE = "005010X215"  # a 278 that asks what the payer holds


class Rejection(OpsevalError):
    """An error that a TA1 or a 999 reports.

    `code` is the TA1's note code, or the AK9's or the IK5's error code. `details` are IK3 segments.
    """

    def __init__(self, level: str, code: str, cause: str, details: Sequence[Segment] = ()) -> None:
        super().__init__(cause)
        self.level = level
        self.code = code
        self.details = details


@dataclass(frozen=True)
class Address:
    """What the envelopes of one interchange say: its parties, control number, time and delimiters."""

    sender: str
    receiver: str
    control_number: int
    at: datetime
    delimiters: Delimiters
    usage: str = "T"  # for a test, or P for production
    receiver_qualifier: str = "ZZ"
    receiver_application: str = ""  # for the group, if it is not the receiver's id

    def isa(self) -> Segment:
        parties = ("ZZ", self.sender, self.receiver_qualifier, anyascii(self.receiver))
        sent_at = (f"{self.at:%y%m%d}", f"{self.at:%H%M}")
        control = ("00501", f"{self.control_number:09}", "0", self.usage)
        marks = self.delimiters
        values = ("ISA", "00", "", "00", "", *parties, *sent_at, marks.repetition, *control, marks.component)
        return Segment(
            tuple(value[:width].ljust(width) for value, width in zip(values, ISA_WIDTHS, strict=True))
        )

    def bare(self, *segments: Segment) -> list[Segment]:
        """Returns the segments between an ISA and an IEA, with no other envelope."""
        groups = _count(segments, "GS")
        return [self.isa(), *segments, segment("IEA", groups, f"{self.control_number:09}")]

    def wrap(self, kind: str, body: Sequence[Segment], guide: str | None = None) -> list[Segment]:
        """Returns a transaction's body in all three envelopes."""
        group, usual_guide = GUIDES[kind]
        version = guide or usual_guide
        parties = (
            self.sender[:15].ljust(2, "0"),
            (self.receiver_application or self.receiver)[:15].ljust(2, "0"),
        )
        sent_at = (f"{self.at:%Y%m%d}", f"{self.at:%H%M}")
        return self.bare(
            segment("GS", group, *parties, *sent_at, self.control_number, "X", version),
            segment("ST", kind, "0001", version),
            *body,
            segment("SE", len(body) + 2, "0001"),
            segment("GE", 1, self.control_number),
        )


def unwrap(delimiters: Delimiters, segments: list[Segment]) -> list[Segment]:
    """Returns the one transaction, from its ST to its SE.

    Raises a Rejection for an error in the envelopes.
    """
    _check_interchange(delimiters, segments)
    gs, *transaction, ge = segments[1:-1]
    if ge[0] != "GE":
        raise Rejection("AK9", "3", "The group has no GE.")
    if not _same_number(gs[6], ge[2]):
        raise Rejection("AK9", "4", "GE02 differs from GS06.")
    count = _count(transaction, "ST")
    if not _same_number(ge[1], str(count)) or count != 1 or transaction[0][0] != "ST":
        raise Rejection(
            "AK9", "5", f"GE01 must count the transactions, and a group must hold one. It has {count}."
        )
    st = transaction[0]
    se = transaction[-1]
    if se[0] != "SE":
        raise Rejection("IK5", "2", "The transaction has no SE.")
    if st[2] != se[2]:
        raise Rejection("IK5", "3", "SE02 differs from ST02.")
    if not _same_number(se[1], str(len(transaction))):
        raise Rejection(
            "IK5", "4", f"SE01 is {se[1][:12]}, but there are {len(transaction)} segments from ST to SE."
        )
    return transaction


def acknowledge(rejection: Rejection, segments: list[Segment], address: Address) -> list[Segment]:
    """Returns the TA1 or the 999 that rejects an interchange."""
    isa = segments[0]
    gs = find(segments, "GS")
    st = find(segments, "ST")
    if rejection.level == "TA1":
        return address.bare(segment("TA1", isa[13][:9], isa[9][:6], isa[10][:4], "R", rejection.code))
    body = [segment("AK1", gs[1][:2], gs[6][:9], gs[8][:12])]
    if rejection.level == "IK5":
        body += [
            segment("AK2", st[1][:3], st[2][:9], st[3][:35]),
            *rejection.details,
            segment("IK5", "R", rejection.code),
        ]
    group_code = rejection.code if rejection.level == "AK9" else ""
    return address.wrap("999", [*body, segment("AK9", "R", 1, 1, 0, group_code)])


def _check_interchange(delimiters: Delimiters, segments: list[Segment]) -> None:
    isa = segments[0]
    iea = segments[-1]
    marks = astuple(delimiters)
    for mark, code in zip(marks, ("026", "027", "032", "004"), strict=True):
        if not mark or mark.isalnum() or mark == " " or marks.count(mark) > 1:
            raise Rejection(
                "TA1", code, f"The delimiter {mark!r} is a letter, a digit, a space, or in use twice."
            )
    for place, (element, width) in enumerate(zip(isa.elements, ISA_WIDTHS, strict=True)):
        if len(element) != width:
            raise Rejection("TA1", "022", f"ISA{place:02} must be exactly {width} characters wide.")
    if not (isa[13].isascii() and isa[13].isdigit()):
        raise Rejection("TA1", "018", "ISA13 must be nine digits.")
    if iea[0] != "IEA":
        raise Rejection("TA1", "023", "The interchange ends before its IEA. Check the segment terminator.")
    if iea[2] != isa[13]:
        raise Rejection("TA1", "001", "IEA02 differs from ISA13.")
    if len(segments) < 4 or segments[1][0] != "GS":
        raise Rejection("TA1", "024", "A group, from GS to GE, must follow the ISA.")
    if not _same_number(iea[1], "1") or _count(segments, "GS") != 1:
        raise Rejection("TA1", "021", "IEA01 must count the groups, and an interchange must hold one.")


def _count(segments: Sequence[Segment], name: str) -> int:
    return sum(1 for each in segments if each[0] == name)


def _same_number(one: str, other: str) -> bool:
    return one.lstrip("0") == other.lstrip("0")
