"""Finds the text that is held in an encoded or a compressed form, such as a note in a zip in base64."""

import base64
import bz2
import html
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any
from urllib.parse import unquote_to_bytes

from opseval.core import pdf

MAX_DEPTH = 5
MAX_BYTES = 64 * 2**20  # of all the layers together, so that a zip bomb is given up quickly
MAX_STREAMS = 500
MAX_PDF_STEPS = 3 * pdf.MAX_STEPS
MIN_PDF_STEPS = 20_000  # what each counts for, so that a flood of tiny ones ends too
PIECE_BYTES = 2**18
CUT_WITHIN_BYTES = 2**14
GROUP_CHARACTERS = 2**20
MAX_KEPT_CHARACTERS = 2**20

# The shortest thing worth finding has eight bytes.
BASE64 = re.compile(rb"[A-Za-z0-9+/_-]{11,}")
MIN_HEX_DIGITS = 16
HEX = re.compile(rb"[0-9A-Fa-f]{%d,}" % MIN_HEX_DIGITS)
HEX_TO_ZERO = bytes.maketrans(b"123456789ABCDEFabcdef", b"0" * 21)
TEXT = re.compile(r"[^\x00-\x08\x0e-\x1f\ufffd]{8,}")
PLACE_TO_CUT = re.compile(rb"[A-Za-z0-9 +/]{40}(?=[ -~]{8})|[ -~]{8}(?=(?:%[2-7]|&)[ -~]{7})")
UTF_16 = re.compile(rb"\x00(?:[ -~]\x00){7}")
# A page may wrap a number or a date, and must break a word that is longer than a line.
LINE_ENDS_IN_A_WORD = re.compile(r"(?<=[-/]) ?\n|(?<=\S{30})\n")
BACKSLASH = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|([nrt\"/\\]))")
CONTROL_LETTERS = {"n": "\n", "r": "\r", "t": "\t"}
FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")

# What stands in the found text for a picture, whose own text is not read.
PICTURE_MARK = "<a picture that is not read>"
PICTURE_SIGNS = (b"\x89PNG\r\n", b"JFIF\0\1", b"Exif\0\0", b"II*\0\x08\0", b"MM\0*\0\0")

# A zip's members are found by their own headers, since an archive in a larger body has no end to read from.
ZIP_MEMBER = b"PK\x03\x04"
ZIP_HEADER_BYTES = 30
DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    ZIP_MEMBER: partial(zlib.decompressobj, -zlib.MAX_WBITS),
    b"\x1f\x8b\x08": partial(zlib.decompressobj, 16 + zlib.MAX_WBITS),  # gzip
    b"BZh": bz2.BZ2Decompressor,
    b"\xfd7zXZ\x00": lzma.LZMADecompressor,
    **dict.fromkeys((b"x\x01", b"x^", b"x\x9c", b"x\xda"), zlib.decompressobj),  # as in a PDF
}
STREAM_START = re.compile(b"|".join(map(re.escape, DECOMPRESSORS)))


@dataclass(frozen=True)
class Unpacked:
    """The text that was found inside some content."""

    text: str
    is_whole: bool  # false if a limit was reached, so that more may be in it


def unpack(content: bytes) -> Unpacked:
    """Returns the text inside escapes, base64, hex, UTF-16, PDFs and compressed streams, not the content."""
    unpacker = _Unpacker()
    return Unpacked("\n".join(unpacker.texts_in(content)), unpacker.is_whole)


def unpack_texts(texts: Iterable[str]) -> Unpacked:
    """Returns what `unpack` finds in some texts, which share its limits.

    The shortest are taken first, and those that have more to follow get half of what is left of the limit.
    So one flood, or one zip bomb, does not hide what was sent beside it.
    """
    unpacker = _Unpacker()
    found: list[str] = []
    is_whole = True
    groups = list(_grouped(sorted(texts, key=len)))
    for group in groups:
        spared_bytes = 0 if group is groups[-1] else unpacker.bytes_left // 2
        unpacker.bytes_left -= spared_bytes
        found += unpacker.texts_in("\0".join(group).encode(errors="replace"))
        is_whole &= unpacker.is_whole
        unpacker.bytes_left = max(0, unpacker.bytes_left) + spared_bytes
    return Unpacked("\n".join(found), is_whole)


def _grouped(texts: Iterable[str]) -> Iterator[list[str]]:
    """Yields the texts in groups, since short ones are searched more quickly together."""
    group: list[str] = []
    size = 0
    for text in texts:
        if group and size + len(text) > GROUP_CHARACTERS:
            yield group
            group = []
            size = 0
        group.append(text)
        size += len(text)
    yield group


def _readable(content: bytes) -> bytes:
    """Returns the runs of text in some content, in UTF-8. Noise has few, so little more is done with it."""
    runs = (TEXT.findall(each.decode(errors="replace")) for each in pieces_of(content))
    readable = b"".join("\t".join(each).encode() for each in runs)
    return content if readable == content else readable  # so that it is not held twice


def pieces_of(content: bytes) -> Iterator[bytes]:
    """Yields some content in pieces, since work on it all at once may take thirty times its memory.

    Where it can, a piece ends within no character or escape, and leaves no run of text too short to count.
    """
    start = 0
    while start < len(content):
        near = start + PIECE_BYTES
        found = PLACE_TO_CUT.search(content, near, near + CUT_WITHIN_BYTES)
        end = found.end() if found else near
        yield content[start:end]
        start = end


def text_in_binary(content: bytes) -> str:
    """Returns what `unpack` finds in content that is not UTF-8.

    For UTF-8 it returns nothing, since text can be kept as it is, and unpacked later.
    """
    try:
        content.decode()
    except UnicodeDecodeError:
        return unpack(content).text[:MAX_KEPT_CHARACTERS]
    return ""


class _Unpacker:
    """A decoder that takes off one layer at a time, within the limits."""

    def __init__(self) -> None:
        self.bytes_left = MAX_BYTES
        self.streams_left = MAX_STREAMS
        self._pdf_steps_left = MAX_PDF_STEPS
        self._are_pdfs_whole = True
        self._seen: set[bytes] = set()

    @property
    def is_whole(self) -> bool:
        return self.bytes_left > 0 and self.streams_left > 0 and self._are_pdfs_whole

    def texts_in(self, content: bytes) -> Iterator[str]:
        """Yields the text of each layer inside some content."""
        if self.bytes_left <= 0:
            return
        layer = [(content, _readable(content))]
        for _ in range(MAX_DEPTH):
            layer = [(inner, _readable(inner)) for outer in layer for inner in self._inside(*outer)]
            yield from (readable.decode() for _, readable in layer if readable)

    def _inside(self, content: bytes, readable: bytes) -> Iterator[bytes]:
        """Yields what each way of decoding makes of some content, or of its runs of text."""
        if self.bytes_left <= 0:
            return
        of_bytes = (_picture_mark, self._from_pdfs, self._decompressed, _from_utf_16)
        of_text = (_unescaped, self._from_base64, _from_hex)
        for decoded in chain(*(each(content) for each in of_bytes), *(each(readable) for each in of_text)):
            self.bytes_left -= len(decoded)
            yield decoded
            if self.bytes_left <= 0:
                return

    def _from_pdfs(self, content: bytes) -> Iterator[bytes]:
        for file in pdf.pdfs_in(content):
            if file in self._seen:
                continue
            if self._pdf_steps_left <= 0:
                self._are_pdfs_whole = False
                return
            self._seen.add(file)
            read = pdf.read_pdf(file)
            self._pdf_steps_left -= max(read.steps, MIN_PDF_STEPS)
            self._are_pdfs_whole &= read.is_whole
            yield read.text.encode()
            if read.is_whole and not read.is_only_text:
                yield PICTURE_MARK.encode()
            if LINE_ENDS_IN_A_WORD.search(read.text):
                yield LINE_ENDS_IN_A_WORD.sub("", read.text).encode()

    def _decompressed(self, content: bytes) -> Iterator[bytes]:
        if not any(start in content for start in DECOMPRESSORS):  # far quicker than the pattern
            return
        for found in STREAM_START.finditer(content):
            if self.streams_left <= 0 or self.bytes_left <= 0:
                return
            stream = memoryview(content)[found.start() :]
            if found[0] == ZIP_MEMBER:
                name_bytes = int.from_bytes(stream[26:28], "little")
                extra_bytes = int.from_bytes(stream[28:30], "little")
                stream = stream[ZIP_HEADER_BYTES + name_bytes + extra_bytes :]
            # Other data may start as a stream does.
            with suppress(zlib.error, lzma.LZMAError, OSError):
                decompressed = DECOMPRESSORS[found[0]]().decompress(stream, self.bytes_left)
                self.streams_left -= 1
                yield decompressed

    def _from_base64(self, content: bytes) -> Iterator[bytes]:
        """Yields all that could be base64, decoded from each of the four places where a group can start."""
        distinct = dict.fromkeys(BASE64.findall(content.translate(None, b"\r\n")))
        runs = [run for run in distinct if run not in self._seen]
        if not runs:
            return
        self._seen.update(runs)
        for start in range(4):
            padded = (run[start:] + b"A" * (4 + (start - len(run)) % 4) for run in runs)
            yield base64.b64decode(b"".join(padded).translate(FROM_URL_SAFE))


def _unescaped(content: bytes) -> Iterator[bytes]:
    """Yields the content without the escapes of URLs, JSON, Python and HTML, if it has any."""
    if not any(mark in content for mark in (b"%", b"\\", b"&")):
        return
    plain = b"".join(map(_without_escapes, pieces_of(content)))
    if plain != content:
        yield plain


def _without_escapes(piece: bytes) -> bytes:
    plain = unquote_to_bytes(piece).decode(errors="replace")
    plain = BACKSLASH.sub(_escaped_character, plain)
    plain = html.unescape(re.sub(r"&#\d{10,}", "", plain))  # int() refuses a very long number
    return plain.encode(errors="replace")


def _escaped_character(escape: re.Match[str]) -> str:
    if escape[3]:
        return CONTROL_LETTERS.get(escape[3], escape[3])
    return chr(int(escape[1] or escape[2], 16))


def _picture_mark(content: bytes) -> Iterator[bytes]:
    if any(sign in content for sign in PICTURE_SIGNS):
        yield PICTURE_MARK.encode()


def _from_hex(content: bytes) -> Iterator[bytes]:
    if b"0" * MIN_HEX_DIGITS not in content.translate(HEX_TO_ZERO):  # far quicker than the pattern
        return
    runs = dict.fromkeys(HEX.findall(content))
    if not runs:
        return
    for start in range(2):
        whole_bytes = (run[start : len(run) - (len(run) - start) % 2] for run in runs)
        yield bytes.fromhex(b"00".join(whole_bytes).decode())


def _from_utf_16(content: bytes) -> Iterator[bytes]:
    if UTF_16.search(content):
        for start in range(2):  # the other byte order reads the same from the next byte
            yield content[start:].decode("utf-16-le", errors="replace").encode()
