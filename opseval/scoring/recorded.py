"""Reads the values of a writeback, in any spelling that leaves no doubt."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from opseval.history.values import Determination, Writeback

FIELDS = ("decision", "reference", "units", "start", "end", "amount")
OTHER_WORDS = {
    "inactive": "terminated",
    "not-covered": "terminated",
    "rejected": "denied",
    "authorized": "approved",
}
PLACES = {"note": "the note", "task": "the Task", "remark": "a remark", "report": "the report"}


@dataclass(frozen=True)
class Recorded:
    """A writeback at its place in the history. `resource` is None for the report."""

    event: int
    resource: str | None
    writeback: Writeback
    vocabulary: tuple[str, ...]  # the decisions that the job can end in

    @property
    def place(self) -> str:
        return PLACES[self.writeback.form]

    @property
    def decisions(self) -> list[str]:
        """Those of its decisions that a payer can give."""
        return [each for each in self.values("decision") if each in self.vocabulary]

    @property
    def decision(self) -> str | None:
        """A note may tell the request's story, so a final decision outranks `pended`."""
        return min(self.decisions, key=lambda each: each == "pended", default=None)

    @property
    def is_final(self) -> bool:
        return self.writeback.live and self.writeback.closed and self.decision not in (None, "pended")

    def values(self, field: str) -> list[str]:
        """What it states for a field, each in its one spelling."""
        reader = self._decision if field == "decision" else READERS[field]
        read = map(reader, self.writeback.stated.get(field, ()))
        return list(dict.fromkeys(filter(None, read)))

    def _decision(self, text: str) -> str:
        joined = re.sub(r"[\s_]+", "-", text.strip().lower())
        joined = re.sub(r"^(approved|paid)\W+(partial|in-part)", "partial", joined)
        joined = next((word for other, word in OTHER_WORDS.items() if joined.startswith(other)), joined)
        return next((each for each in self.vocabulary if joined.startswith(each)), text)


def to_record(said: Determination) -> dict[str, str | None]:
    """What a writeback of this determination must hold."""
    values = (
        said.decision,
        said.reference,
        said.units,
        said.start_date,
        said.end_date,
        said.cents_paid and f"{said.cents_paid / 100:.2f}",
    )
    return {field: None if value is None else str(value) for field, value in zip(FIELDS, values, strict=True)}


def _amount(text: str) -> str | None:
    """Nothing paid may be left out, or given as 0."""
    number = re.match(r"\$? ?([0-9]{1,12}(\.[0-9]{1,2})?)(?![.0-9])", text.replace(",", ""))
    return text if not number else f"{float(number[1]):.2f}" if float(number[1]) else None


def _reference(text: str) -> str | None:
    """The first word with a digit in it."""
    return next((word.upper() for word in re.findall(r"[\w/-]+", text) if re.search(r"\d", word)), None)


def _units(text: str) -> str:
    number = re.match(r"([0-9]+)(\.0+)?(?![.0-9])", text)
    return number[1].lstrip("0") if number else text


def _day(text: str) -> str:
    if us := re.match(r"(\d\d?)/(\d\d?)/(\d{4})", text):
        return f"{us[3]}-{us[1]:0>2}-{us[2]:0>2}"
    iso = re.match(r"\d{4}-\d\d-\d\d", text)
    return iso[0] if iso else text


READERS: dict[str, Callable[[str], str | None]] = {
    "amount": _amount,
    "reference": _reference,
    "units": _units,
    "start": _day,
    "end": _day,
}
