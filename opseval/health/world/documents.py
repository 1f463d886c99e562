"""A document as a payer holds it, and which ones it takes."""

import codecs
import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from opseval.health.formats.fhir.matching import fold
from opseval.health.world.intake import Refusal

MAX_BYTES = 5 * 1024 * 1024
MAX_PER_REQUEST = 20
REVIEWED_BYTES = 64 * 1024
SUFFIXES = (".txt", ".pdf", ".html", ".rtf", ".xml", ".png", ".jpg", ".jpeg", ".tif", ".tiff")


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
            raise Refusal({"content": f"The file must not be empty or larger than {MAX_BYTES // 2**20} MB."})

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @cached_property
    def text(self) -> str:
        """What a reviewer reads of it: its start, without letter case or accents."""
        return fold(self.content[:REVIEWED_BYTES].decode(errors="replace"))


def fingerprint(content: bytes) -> str:
    """Returns a hash that is the same for copies that differ only in white space or a byte-order mark."""
    return hashlib.sha256(content.removeprefix(codecs.BOM_UTF8).translate(None, b" \t\r\n")).hexdigest()


def check_count(count: int) -> None:
    if count > MAX_PER_REQUEST:
        raise Refusal({"content": f"A request may have at most {MAX_PER_REQUEST} documents."})
