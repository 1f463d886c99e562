"""What the requests have in common: who asks which payer about whom, and how the answer starts or rejects."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from anyascii import anyascii

from opseval.health.formats.x12.envelopes import GUIDES, INQUIRY_GUIDE, Rejection
from opseval.health.formats.x12.segments import Segment, day, find, segment
from opseval.health.operations import (
    PAYER_CLAIMS,
    PAYER_ELIGIBILITY,
    PAYER_LOOKUP,
    PAYER_REQUIREMENTS,
    PAYER_SUBMIT,
)
from opseval.health.systems import review_codes
from opseval.health.values import Determination
from opseval.health.world.intake import Refusal
from opseval.health.world.payer import Payer
from opseval.health.world.world import HealthWorld

ANSWERS = {"270": "271", "276": "277", "278": "278"}
# The segments that each must have, with the first elements that they may have.
REQUIRED = {
    "270": (("BHT",), ("HL",), ("NM1", "PR"), ("NM1", "1P", "FA"), ("NM1", "IL"), ("EQ",)),
    "276": (("BHT",), ("HL",), ("NM1", "PR"), ("NM1", "1P"), ("NM1", "IL"), ("TRN",), ("DTP", "472")),
    "278": (("BHT",), ("HL",), ("NM1", "X3", "PR"), ("NM1", "1P", "FA"), ("NM1", "IL")),
}
# By the reason: the level that rejects, and whether to correct and resend (C) or just resend (R).
PAYER_LEVEL, PROVIDER_LEVEL, MEMBER_LEVEL, EVENT_LEVEL = range(4)
LEVELS = {"79": PAYER_LEVEL, "42": PAYER_LEVEL, "43": PROVIDER_LEVEL} | dict.fromkeys(
    ("71", "72", "73", "75", "95"), MEMBER_LEVEL
)
MAX_MESSAGE_CHARACTERS = 264


@dataclass(frozen=True)
class TransactionAnswer:
    """The segments that answer a transaction, and the decisions that they give."""

    body: Sequence[Segment]
    determinations: tuple[Determination, ...] = ()
    cause: str | None = None  # of a rejection


@dataclass(frozen=True)
class Transaction:
    """One 270, 276 or 278 that the agent sent, without its envelopes."""

    segments: list[Segment]
    world: HealthWorld
    repetition_separator: str = "^"

    def every(self, name: str) -> list[Segment]:
        return self._by_id.get(name, [])

    @cached_property
    def _by_id(self) -> dict[str, list[Segment]]:
        by_id: dict[str, list[Segment]] = {}
        for each in self.segments:
            by_id.setdefault(each[0], []).append(each)
        return by_id

    def split_at(self, name: str) -> list[list[Segment]]:
        """Returns the segments before the first with this id, and then each loop that starts with one."""
        loops: list[list[Segment]] = [[]]
        for each in self.segments:
            if each[0] == name:
                loops.append([])
            loops[-1].append(each)
        return loops

    def find(self, name: str, *qualifiers: str) -> Segment:
        return find(self.every(name), name, *qualifiers)

    @property
    def kind(self) -> str:
        return self.find("ST")[1]

    @property
    def is_inquiry(self) -> bool:
        return self.kind == "278" and self.find("BHT")[2] == "28"

    @property
    def guide(self) -> str:
        return INQUIRY_GUIDE if self.is_inquiry else GUIDES[self.kind][1]

    @property
    def operation(self) -> str | None:
        if self.kind == "270":
            return PAYER_REQUIREMENTS if any(each[2] for each in self.every("EQ")) else PAYER_ELIGIBILITY
        return PAYER_LOOKUP if self.is_inquiry else {"276": PAYER_CLAIMS, "278": PAYER_SUBMIT}.get(self.kind)

    @property
    def payer_id(self) -> str:
        return self.find("NM1", "PR", "X3")[9]

    @cached_property
    def member_id(self) -> str:
        return self.find("NM1", "IL")[9].upper()

    def check(self, gs: Segment) -> None:
        """Raises a Rejection if it doesn't fit its group, lacks a segment or names several members."""
        if self.kind not in ANSWERS:
            raise Rejection("IK5", "1", f"Only {', '.join(ANSWERS)} are taken.")
        if gs[1] != GUIDES[self.kind][0]:
            raise Rejection("AK9", "1", f"GS01 must be {GUIDES[self.kind][0]} for a {self.kind}.")
        if gs[8] != self.guide:
            raise Rejection("AK9", "2", f"GS08 must be {self.guide}.")
        for name, *qualifiers in REQUIRED[self.kind]:
            if not self.find(name, *qualifiers)[0]:
                missing = segment("IK3", name, len(self.segments), "", 3)
                raise Rejection(
                    "IK5", "5", f"The segment {' '.join([name, *qualifiers[:1]])} is missing.", [missing]
                )
        members = [
            place for place, each in enumerate(self.segments, 1) if (each[0], each[1]) == ("NM1", "IL")
        ]
        if len(members) > 1:
            raise Rejection(
                "IK5", "5", "Ask about one member at a time.", [segment("IK3", "NM1", members[1], "", 4)]
            )

    def payer(self) -> Payer:
        """Returns the payer. Raises a Refusal unless it knows the member, and any birth date is theirs."""
        payer = self.world.payer_of(self.payer_id, self.member_id)
        dependent = self.find("NM1", "03", "QC")
        if dependent[0] and letters(dependent[4]) != letters(payer.member(self.member_id).first_name):
            raise Refusal({"member_name": "This member has no dependents."})
        born = self.find("DMG")[2]
        if born and born != day(payer.member(self.member_id).birth_date):
            raise Refusal({"birth_date": "DMG02 is not this member's date of birth."})
        return payer

    def bht(self, *, is_pended: bool = False) -> Segment:
        """Returns the BHT segment that starts the answer."""
        now = self.world.clock.now
        trace_id = self.find("BHT")[3] or "1"
        structure, purpose, *more = {
            "270": ("0022", "11"),
            "276": ("0010", "08", "DG"),
            "278": ("0007", "11", "19" if is_pended else "18"),
        }[self.kind]
        if self.is_inquiry:
            purpose = "49"
            more = ["RD"]
        return segment("BHT", structure, purpose, trace_id, f"{now:%Y%m%d}", f"{now:%H%M}", *more)

    def trace(self) -> list[Segment]:
        """Returns the TRN segments that echo the sender's. A level may have two."""
        return [segment("TRN", 2, each[2], each[3], each[4]) for each in self.every("TRN")[:2] if each[2]]

    def parties(
        self, reasons: Sequence[tuple[str, str]] = (), *, has_events: bool = False, is_pended: bool = False
    ) -> list[Segment]:
        """Returns the payer, provider and member of a 271 or a 278, each with its own rejections."""

        def rejections(level: int) -> list[Segment]:
            codes = dict.fromkeys(code for code, _ in reasons if LEVELS.get(code, EVENT_LEVEL) == level)
            return [
                segment("AAA", "N", "", code, "R" if code == review_codes.PAYER_DOWN else "C")
                for code in codes
            ]

        body = [
            self.bht(is_pended=is_pended),
            *(segment("HL", 1, "", 20, 1), self.find("NM1", "PR", "X3"), *rejections(PAYER_LEVEL)),
            *(segment("HL", 2, 1, 21, 1), self.find("NM1", "1P", "FA"), *rejections(PROVIDER_LEVEL)),
        ]
        event = rejections(EVENT_LEVEL)
        if self.kind == "270":
            return [
                *body,
                segment("HL", 3, 2, 22, 0),
                *self.trace(),
                self.find("NM1", "IL"),
                *rejections(MEMBER_LEVEL),
                *event,
            ]
        body += [
            segment("HL", 3, 2, 22, 1 if has_events or event else 0),
            self.find("NM1", "IL"),
            *rejections(MEMBER_LEVEL),
        ]
        if event:
            cause = message(" ".join(text for _, text in reasons))
            body += [segment("HL", 4, 3, "EV", 0), *self.trace(), *event, cause]
        return body


def message(text: str) -> Segment:
    return segment("MSG", text[:MAX_MESSAGE_CHARACTERS])


def letters(name: str) -> str:
    """Returns a name's bare letters, since X12 senders drop accents and punctuation."""
    return "".join(filter(str.isalpha, anyascii(name).lower()))
