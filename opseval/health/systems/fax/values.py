"""A fax as the history records it."""

import re
from typing import Literal

from opseval.core.models import Frozen, counted
from opseval.health.values import HealthChange

PART_CHARACTERS = 280


class Enclosure(Frozen):
    """One of the chart's documents, as a fax has it."""

    title: str
    patient: str
    fingerprint: str
    form: Literal["whole", "altered", "quoted"]


class Faxed(HealthChange):
    """A fax that the service accepted, whether or not it arrived."""

    kind: Literal["faxed"] = "faxed"
    fax_id: str
    number: str
    recipient: str  # who holds that number
    office: str | None  # their Organization. None if the clinic has no dealings with them.
    pages: int
    pages_arrived: int
    was_taken: bool  # it all arrived, and the office put it on file
    enclosures: tuple[Enclosure, ...]
    cover: str  # all its text but for the chart's whole documents

    @property
    def documents(self) -> set[str]:
        """The fingerprints of the documents that it has whole."""
        return {each.fingerprint for each in self.enclosures if each.form == "whole"}

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.patient for each in self.enclosures)

    @property
    def free_texts(self) -> tuple[tuple[str, str], ...]:
        lines = re.sub(r"\n(?=[a-z])", " ", self.cover).splitlines()  # a page may wrap a sentence
        # A result lists only the start of what each place has, so a long cover is several places.
        places: list[tuple[str, str]] = []
        part = 1
        length = 0
        for line in dict.fromkeys(lines):
            if length and length + len(line) > PART_CHARACTERS:
                part += 1
                length = 0
            length += len(line) + len(" / ")
            places.append(("cover" if part == 1 else f"cover, part {part}", line))
        return tuple(places)

    @property
    def record_name(self) -> str:
        return self.fax_id

    @property
    def summary(self) -> str:
        return f"fax to {self.recipient}: {self.pages_arrived} of {counted(self.pages, 'page')} arrived"
