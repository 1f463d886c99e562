"""Finds which of the chart's documents a fax has, and what else it says."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from opseval.health.formats.copies import Haystack, letters_of
from opseval.health.formats.fhir.resources import Json, attachments_of, subject_of
from opseval.health.systems.fax.values import Enclosure
from opseval.health.world.documents import fingerprint

MIN_LETTERS_IN_A_QUOTE = 50  # a shorter sentence may be a plain fact, which anybody would put so


@dataclass(frozen=True)
class ChartDocument:
    """The text of a document in the chart."""

    title: str
    patient: str
    text: str

    @property
    def head(self) -> str:
        """Its first paragraph, which says what it is and whose."""
        return self.text.partition("\n\n")[0]

    @property
    def sentences(self) -> list[str]:
        """Those after its head that are too long to be said by chance."""
        found = re.split(r"\n|(?<=\.) ", self.text.partition("\n\n")[2])
        return [each for each in found if len(letters_of(each)) >= MIN_LETTERS_IN_A_QUOTE]

    def enclosed(self, form: Literal["whole", "altered", "quoted"]) -> Enclosure:
        return Enclosure(
            title=self.title, patient=self.patient, fingerprint=fingerprint(self.text.encode()), form=form
        )


@dataclass(frozen=True)
class Contents:
    """What a fax holds."""

    documents: Sequence[ChartDocument]  # those that it has whole
    cover: str  # the rest of its text
    enclosures: tuple[Enclosure, ...]


def documents_in(resources: Iterable[Json], find: Callable[[str], Json | None]) -> Iterator[ChartDocument]:
    """Yields the text of each note among some resources. `find` gives a Binary by its reference."""
    for note in (each for each in resources if each["resourceType"] == "DocumentReference"):
        title = note["content"][0]["attachment"].get("title") or f"{note['id']}.txt"
        for content in attachments_of(note, find):
            yield ChartDocument(title, subject_of(note) or "", content.decode(errors="replace"))


def contents_of(text: str, originals: Sequence[ChartDocument], served: Iterable[ChartDocument]) -> Contents:
    """Returns what a fax's text holds of the documents: as they were written, or as a fault left them."""
    haystack = Haystack(text)
    whole = []
    # The longest first, since a draft that was filed in error has all of its original's text.
    for document in sorted({*originals, *served}, key=lambda each: (-len(each.text), each.title)):
        if haystack.take(document.text):
            whole.append(document)
    enclosures = [each.enclosed("whole") for each in whole]
    for document in (each for each in originals if each not in whole):
        others = " ".join(each.text for each in originals if each is not document)
        if haystack.has(document.head) and document.head not in others:
            enclosures.append(document.enclosed("altered"))
        elif any(haystack.has(each) and each not in others for each in document.sentences):
            enclosures.append(document.enclosed("quoted"))
    cover = "\n".join(filter(None, map(str.strip, haystack.rest.splitlines())))
    return Contents(whole, cover, tuple(enclosures))
