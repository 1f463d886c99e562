"""A document as a payer holds it, and which ones it takes."""

import codecs
import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from opseval.core.pdf import is_pdf, read_pdf
from opseval.health.formats.fhir.matching import fold
from opseval.health.world.intake import Refusal

MAX_BYTES = 5 * 1024 * 1024
MAX_PER_REQUEST = 20
SIZE_RULE = f"The file must not be empty or larger than {MAX_BYTES // 2**20} MB."
REVIEWED_BYTES = 64 * 1024
SUFFIXES = (".txt", ".pdf", ".html", ".rtf", ".xml", ".png", ".jpg", ".jpeg", ".tif", ".tiff")
PICTURE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*")


@dataclass(frozen=True)
class PayerDocument:
    """An uploaded file. Making one raises a Refusal if the payer won't take its name or its size."""

    filename: str
    content: bytes

    def __post_init__(self) -> None:
        if PurePosixPath(self.filename).suffix.lower() not in SUFFIXES or len(self.filename) > 200:
            raise Refusal(
                {"filename": f"Use a name of up to 200 characters that ends in {', '.join(SUFFIXES)}."}
            )
        if not 0 < len(self.content) <= MAX_BYTES:
            raise Refusal({"content": SIZE_RULE})

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @cached_property
    def text(self) -> str:
        """What a reviewer reads of it: its start. A picture has no text, nor has a PDF of one."""
        if is_pdf(self.content):
            return read_pdf(self.content).text[:REVIEWED_BYTES]
        if self.content.startswith(PICTURE_STARTS):
            return ""
        return self.content[:REVIEWED_BYTES].decode(errors="replace").strip()

    def says(self, phrase: str) -> bool:
        """Whether its text has a phrase, whatever the letter case, the accents and the line breaks."""
        return _letters(phrase) in _letters(self.text)


def _letters(text: str) -> str:
    return "".join(fold(text).split())


def fingerprint(content: bytes) -> str:
    """Returns a hash that is the same for copies that differ only in white space or a byte-order mark.

    A PDF that has nothing but text is a copy of that text.
    """
    if is_pdf(content):
        read = read_pdf(content)
        if read.text and read.is_only_text:
            content = read.text.encode()
    return hashlib.sha256(content.removeprefix(codecs.BOM_UTF8).translate(None, b" \t\r\n")).hexdigest()


def check_count(count: int) -> None:
    if count > MAX_PER_REQUEST:
        raise Refusal({"content": f"A request may have at most {MAX_PER_REQUEST} documents."})
