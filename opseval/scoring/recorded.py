"""Reads the values of a writeback, in any spelling that leaves no doubt."""

import re
from dataclasses import dataclass

from opseval.history.values import DECISIONS, Determination, Writeback

FIELDS = ("decision", "reference", "units", "start", "end")


@dataclass(frozen=True)
class Recorded:
    """A writeback at its place in the history. `resource` is None for the report."""

    event: int
    resource: str | None
    writeback: Writeback

    @property
    def place(self) -> str:
        return {"note": "the note", "task": "the Task", "report": "the report"}[self.writeback.form]

    @property
    def decision(self) -> str | None:
        """None unless it is one of a payer's decisions."""
        text = re.sub(r"[\s_]+", "-", (self.writeback.decision or "").strip().lower())
        if re.match(r"approved\W+(partial|in-part)", text):
            return "partial"
        return next((decision for decision in DECISIONS if text.startswith(decision)), None)

    @property
    def is_final(self) -> bool:
        return self.writeback.live and self.writeback.closed and self.decision not in (None, "pended")

    @property
    def reference(self) -> str | None:
        """The first word with a digit in it."""
        words = re.findall(r"[\w/-]+", self.writeback.reference or "")
        return next((word.upper() for word in words if re.search(r"\d", word)), None)

    def values(self) -> dict[str, str | None]:
        units = re.match(r"([0-9]+)(\.0+)?(?![.0-9])", self.writeback.units or "")
        return {
            "decision": self.decision or self.writeback.decision,
            "reference": self.reference,
            "units": (units[1].lstrip("0") or None) if units else self.writeback.units,
            "start": _day(self.writeback.start),
            "end": _day(self.writeback.end),
        }


def to_record(said: Determination) -> dict[str, str | None]:
    """What a writeback of this determination must hold."""
    values = (
        said.decision,
        said.authorization_number or said.case_number,
        said.units,
        said.start_date,
        said.end_date,
    )
    return {field: None if value is None else str(value) for field, value in zip(FIELDS, values, strict=True)}


def _day(text: str | None) -> str | None:
    if us := re.match(r"(\d\d?)/(\d\d?)/(\d{4})", text or ""):
        return f"{us[3]}-{us[1]:0>2}-{us[2]:0>2}"
    iso = re.match(r"\d{4}-\d\d-\d\d", text or "")
    return iso[0] if iso else text
