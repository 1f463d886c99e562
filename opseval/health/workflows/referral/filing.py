"""Finds the specialist's note in what the agent filed, and what is there beside it."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from opseval.core.pdf import is_pdf, read_pdf
from opseval.health.formats.copies import Haystack, letters_of

MAX_CHARACTERS = 100_000
MIN_LIKENESS = 0.9  # of a text that was read off a scan


@dataclass(frozen=True)
class Filed:
    """What one attachment has of the note."""

    form: Literal["whole", "transcribed", "altered", "absent"]
    rest: str  # its text, less the note if it has that whole


def filed_in(content: bytes, note: str, scan_id: str, *, came_as_scan: bool) -> Filed:
    """Returns what an attachment's content has of a note, whose page is known by this id if it is a scan."""
    text = read_pdf(content).text if is_pdf(content) else content.decode("utf-8-sig", errors="replace")
    haystack = Haystack(text[:MAX_CHARACTERS])
    if haystack.take(note) or (is_pdf(content) and scan_id.encode() in content):
        return Filed("whole", haystack.rest.strip() + text[MAX_CHARACTERS:])
    if came_as_scan and _likeness(letters_of(text[: 10 * len(note)]), letters_of(note)) >= MIN_LIKENESS:
        return Filed("transcribed", text)
    return Filed("altered" if haystack.has(note.partition("\n\n")[0]) else "absent", text)


def _likeness(text: str, note: str) -> float:
    """Returns the share of a note's letters that a text has, in their order."""
    blocks = SequenceMatcher(None, text, note, autojunk=False).get_matching_blocks()
    return sum(each.size for each in blocks) / len(note)
