import base64

import pytest

from opseval.core import pdf as reader
from opseval.core.encodings import unpack
from opseval.core.pdf import read_pdf
from tests.pdfs import PICTURE, drawn, pdf, pdf_of

COMMENT = b"/Annots [<< /Subtype /FreeText /Rect [0 0 9 9] /Contents (TB negative) >>]"


def test_the_text_of_each_page_is_read():
    read = read_pdf(pdf("Né à 9 h\nSigned", pages=2))
    assert (read.text.split(), read.is_only_text) == (["Né", "à", "9", "h", "Signed"] * 2, True)


@pytest.mark.parametrize("file", [pdf_of(drawn("Note") + PICTURE), pdf("Note", page_entries=COMMENT)])
def test_a_picture_or_a_comment_is_more_than_text(file):
    assert (read_pdf(file).text, read_pdf(file).is_only_text) == ("Note", False)


@pytest.mark.parametrize("file", [b"%PDF-", pdf("Note")[:200], pdf_of(PICTURE), b"%PDF-1.4 [[[ %%EOF"])
def test_a_damaged_file_or_a_scan_has_no_text(file):
    assert read_pdf(file).text == ""


@pytest.mark.parametrize(
    "file",
    [pdf("Note", pages=51), pdf_of(b" " * 5 * 2**20), pdf_of(b"q Q " * 100_000)],
    ids=["pages", "bytes", "work"],
)
def test_a_hostile_file_is_given_up(file, monkeypatch):
    monkeypatch.setattr(reader, "MAX_STEPS", 400_000)
    read = read_pdf(file)
    assert (read.is_whole, read.is_only_text, unpack(file).is_whole) == (False, False, False)
    assert read.steps < 500_000


def test_each_pdf_in_a_body_is_searched_even_in_base64_or_across_a_line():
    body = b"--x\r\n" + pdf("first secret") + b"\r\n--x\r\n" + pdf("SSN 666-\n12-3456") + b"\r\n--x--"
    for content in (body, b'{"data": "%s"}' % base64.b64encode(body)):
        assert "first secret" in unpack(content).text
        assert "666-12-3456" in unpack(content).text
