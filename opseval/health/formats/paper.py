"""Makes the PDFs that go by fax. Its libraries are slow to import, so each is imported when first used."""

import io
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from anyascii import anyascii

if TYPE_CHECKING:
    from pypdf import PageObject, PdfWriter

LETTER_POINTS = (612, 792)
MARGIN_POINTS = 54
FONT_POINTS = 10
LINE_POINTS = 13
LINE_CHARACTERS = 96
LINES_PER_PAGE = 52
SCAN_DOTS_PER_INCH = 200  # as a fax in fine mode has
POINTS_PER_INCH = 72
FONT = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica", "/Encoding": "/WinAnsiEncoding"}


class Scan(NamedTuple):
    """A page that is only a picture of its text. Its id stays in any copy of the page."""

    text: str
    id: str


def pdf_of(sheets: Iterable[str | Scan]) -> bytes:
    """Returns a PDF in which each text starts a page, and each scan is one."""
    from pypdf import PdfWriter

    writer = PdfWriter()
    for sheet in sheets:
        if isinstance(sheet, Scan):
            writer.add_page(_picture_of(sheet))
            continue
        lines = _lines(sheet)
        for start in range(0, len(lines), LINES_PER_PAGE):
            _add_lines(writer, lines[start : start + LINES_PER_PAGE])
    return _bytes_of(writer)


def only_pages(pdf: bytes, places: Iterable[int]) -> bytes:
    """Returns a PDF of some pages of another. The first page's place is 0."""
    from pypdf import PdfReader, PdfWriter

    pages = PdfReader(io.BytesIO(pdf)).pages
    writer = PdfWriter()
    for place in places:
        writer.add_page(pages[place])
    return _bytes_of(writer)


def joined(pdfs: Iterable[bytes]) -> bytes:
    """Returns one PDF with the pages of several."""
    from pypdf import PdfWriter

    writer = PdfWriter()
    for pdf in pdfs:
        writer.append(io.BytesIO(pdf))
    return _bytes_of(writer)


def page_count(text: str) -> int:
    """Returns how many pages a text fills."""
    return -(-len(_lines(text)) // LINES_PER_PAGE)


def _lines(text: str) -> list[str]:
    wrapped = (textwrap.wrap(each, LINE_CHARACTERS, break_on_hyphens=False) for each in text.splitlines())
    return [line for some in wrapped for line in some or [""]] or [""]


def _add_lines(writer: "PdfWriter", lines: Sequence[str]) -> None:
    from pypdf.generic import ContentStream, DictionaryObject, NameObject

    page = writer.add_blank_page(*LETTER_POINTS)
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in FONT.items()})
    fonts = DictionaryObject({NameObject("/F"): font})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    top = LETTER_POINTS[1] - MARGIN_POINTS
    commands = [b"BT /F %d Tf %d TL %d %d Td" % (FONT_POINTS, LINE_POINTS, MARGIN_POINTS, top)]
    commands += (b"(%s) Tj T*" % _as_string(line) for line in lines)
    stream = ContentStream(None, writer)
    stream.set_data(b"\n".join([*commands, b"ET"]))
    page.replace_contents(stream)


def _as_string(line: str) -> bytes:
    """Returns a line as a PDF's string holds it. A letter that the font lacks is spelt in ASCII."""
    content = b"".join(each.encode("cp1252", "ignore") or anyascii(each).encode() for each in line)
    return content.replace(b"\\", b"\\\\").replace(b"(", b"\\(").replace(b")", b"\\)")


def _picture_of(scan: Scan) -> "PageObject":
    from PIL import Image, ImageDraw, ImageFont
    from pypdf import PdfReader
    from pypdf.generic import NameObject

    def dots(points: float) -> int:
        return round(points * SCAN_DOTS_PER_INCH / POINTS_PER_INCH)

    image = Image.new("1", (dots(LETTER_POINTS[0]), dots(LETTER_POINTS[1])), "white")
    pen = ImageDraw.Draw(image)
    font = ImageFont.load_default(dots(FONT_POINTS + 1))
    for place, line in enumerate(_lines(anyascii(scan.text))):
        pen.text((dots(MARGIN_POINTS), dots(MARGIN_POINTS + place * (LINE_POINTS + 4))), line, font=font)
    file = io.BytesIO()
    image.save(file, "PDF", resolution=SCAN_DOTS_PER_INCH)
    page = PdfReader(file).pages[0]
    picture = page.images[0].indirect_reference
    assert picture
    picture.get_object()[NameObject("/ScanId")] = NameObject(f"/{scan.id}")  # type: ignore[index]
    return page


def _bytes_of(writer: "PdfWriter") -> bytes:
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()
