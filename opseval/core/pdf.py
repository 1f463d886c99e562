"""Reads the text of a PDF, within limits that a hostile file can't get past."""

import io
import logging
import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

HEADER = b"%PDF-"
END = b"%%EOF"
MAX_PAGES = 50
MAX_STREAM_BYTES = 4 * 2**20
MAX_CHARACTERS = 2**19
# Work is counted, and not timed, so that a file reads the same on every machine.
MAX_STEPS = 3_000_000
BYTES_PER_STEP = 64
FILL_COLOURS = (b"g", b"rg", b"k", b"sc", b"scn")
TEXT_DRAWING = (b"Tj", b"TJ", b"'", b'"')
UNDRAWN_MODES = ([3], [7])
MAX_LIGHTNESS = 0.9
# A typesetter joins letters, as in "fi", and may keep words together with a space that doesn't break.
AS_TYPED = {code: unicodedata.normalize("NFKC", chr(code)) for code in (0xA0, *range(0xFB00, 0xFB07))}


@dataclass(frozen=True)
class PdfText:
    """What was read of a PDF. One that is damaged, or needs a password, has no text."""

    text: str
    is_whole: bool  # false if a limit was reached
    is_only_text: bool  # it was all read, and has no picture, comment, form, enclosed file or white text
    steps: int  # the work that it took
    pages: tuple[str, ...]  # the text of each


def is_pdf(content: bytes) -> bool:
    return content[:1024].lstrip().startswith(HEADER)


def pdfs_in(content: bytes) -> Iterator[bytes]:
    """Yields each PDF that is a part of some content, such as a form's body."""
    start = content.find(HEADER)
    while start >= 0 and (first_end := content.find(END, start)) >= 0:
        following = content.find(HEADER, first_end)
        last_end = content.rfind(END, start, following if following >= 0 else None)
        yield content[start : last_end + len(END)]
        start = following


def read_pdf(content: bytes) -> PdfText:
    """Returns the text of a PDF's pages, without their numbers."""
    return _read_once(content.strip())


@lru_cache(maxsize=8)
def _read_once(content: bytes) -> PdfText:
    # In a thread of its own, since counting the steps takes the place of the thread's profiler.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_Reading().read, content).result()


class _Pen(NamedTuple):
    """How text is drawn, as far as that can hide it."""

    is_white: bool = False
    is_lifted: bool = False


class _LimitReached(BaseException):
    """Stops a reading. It is no Exception, since pypdf carries on after some of those."""


class _Reading:
    """One reading of one file."""

    def __init__(self) -> None:
        self._steps = 0
        self._pages: list[str] = []
        self._is_only_text = True
        self._pen = _Pen()
        self._saved_pens: list[_Pen] = []

    def read(self, content: bytes) -> PdfText:
        import pypdf  # it is slow to import, and most runs have no PDF

        logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # a bad file is the agent's news
        sizes = (name for name in vars(pypdf.Configuration()) if name.endswith("maximum_output_length"))
        limits = pypdf.Configuration(jbig2dec_binary=None).with_overwrites(
            **dict.fromkeys(sizes, MAX_STREAM_BYTES)
        )
        is_whole = True
        with pypdf.apply_configuration(limits):
            sys.setprofile(self._count)
            try:
                self._read_pages(pypdf.PdfReader(io.BytesIO(content)))
            except (_LimitReached, pypdf.errors.LimitReachedError, RecursionError):
                is_whole = False
            except Exception:  # pypdf raises errors of many kinds for a damaged file
                self._is_only_text = False
            finally:
                sys.setprofile(None)
        count = len(self._pages)
        pages = tuple(_as_typed(_unnumbered(each, at, count)) for at, each in enumerate(self._pages, 1))
        text = "\n".join(pages)[:MAX_CHARACTERS].strip()
        return PdfText(text, is_whole, is_whole and self._is_only_text, self._steps, pages)

    def _count(self, _frame: object, _event: str, value: object) -> None:
        """Counts a call or a return as a step, and the bytes that it returns as more."""
        self._steps += 1 + (len(value) // BYTES_PER_STEP if type(value) is bytes else 0)
        if self._steps > MAX_STEPS:
            raise _LimitReached

    def _read_pages(self, reader: Any) -> None:
        for page in reader.pages:
            if len(self._pages) == MAX_PAGES:
                raise _LimitReached
            self._pen = _Pen()
            self._pages.append(page.extract_text(visitor_operand_before=self._note_operator))
            if sum(map(len, self._pages)) > MAX_CHARACTERS:
                raise _LimitReached
            comments = [each for each in _entry(page, "/Annots") if _entry(each, "/Subtype") != "/Link"]
            if comments or _has_picture(page):
                self._is_only_text = False
        if _entry(_entry(reader.root_object, "/Names"), "/EmbeddedFiles"):
            self._is_only_text = False

    def _note_operator(self, operator: bytes, operands: Sequence[Any], *_: object) -> None:
        """Notes a picture, and text that is drawn in white or not at all."""
        if operator == b"q":
            self._saved_pens.append(self._pen)
        elif operator == b"Q" and self._saved_pens:
            self._pen = self._saved_pens.pop()
        elif operator in FILL_COLOURS:
            self._pen = self._pen._replace(is_white=_is_white(operands))
        elif operator == b"Tr":
            self._pen = self._pen._replace(is_lifted=list(operands) in UNDRAWN_MODES)
        elif operator == b"INLINE IMAGE" or (operator in TEXT_DRAWING and any(self._pen)):
            self._is_only_text = False


def _as_typed(page: str) -> str:
    text = page[:MAX_CHARACTERS].translate(AS_TYPED)
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def _is_white(colour: Sequence[Any]) -> bool:
    """Whether a colour in grey, RGB or CMYK can't be told from the paper."""
    parts = [float(each) for each in colour if isinstance(each, int | float)]
    lightness = [1 - each for each in parts] if len(parts) == 4 else parts
    return min(lightness, default=0) > MAX_LIGHTNESS


def _unnumbered(page: str, number: int, count: int) -> str:
    """Returns a page's text without its own number, if that is its first line or its last."""
    label = re.compile(rf"(?i)[ -]*(?:page )?{number}(?: ?(?:of|/) ?{count})?[ -]*")
    lines = page.strip().split("\n")
    if label.fullmatch(lines[-1]):
        return "\n".join(lines[:-1])
    return "\n".join(lines[1:]) if label.fullmatch(lines[0]) else page


def _entry(dictionary: Any, key: str) -> Any:
    """Returns a value of a PDF's dictionary, which may be a reference to one, or else an empty dict."""
    found = dictionary.get_object() if dictionary else {}
    return found[key] if key in found else {}  # noqa: SIM401 (`get` would not follow a reference)


def _has_picture(page: Any) -> bool:
    """Whether there is a picture among a page's resources, or among those of its parts."""
    waiting = [page]
    seen = set()
    while waiting:
        part = waiting.pop().get_object()
        if _entry(part, "/Subtype") == "/Image":
            return True
        if id(part) not in seen:
            seen.add(id(part))
            for kind in ("/XObject", "/Pattern"):
                waiting += _entry(_entry(part, "/Resources"), kind).values()
    return False
