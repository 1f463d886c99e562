"""PDFs that are written by hand, after ISO 32000-1, so that the reader is not tested against itself."""

import zlib

FONT = b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>"
PICTURE = b"q 9 0 0 9 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI Q"


def drawn(text):
    """Commands that draw each letter by itself, so that no search of the bytes finds a word."""
    lines = (
        b"[%s] TJ T*" % b" 0 ".join(b"<%02x>" % each for each in line.encode("cp1252"))
        for line in text.splitlines()
    )
    return b"BT /F 9 Tf 12 TL 20 770 Td %s ET " % b" ".join(lines)


def pdf_of(commands, pages=1, *, packed=True, page_entries=b""):
    """A file whose pages all have these commands. Unless it is `packed`, it is all ASCII."""
    stream = zlib.compress(commands) if packed else commands
    how = b"/Filter /FlateDecode" if packed else b""
    page = b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 3 0 R %s" % page_entries
    kids = b" ".join(b"%d 0 R" % (4 + each) for each in range(pages))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Count %d /Kids [%s] >>" % (pages, kids),
        b"<< /Length %d %s >>\nstream\n%s\nendstream" % (len(stream), how, stream),
        *[page + b" /Resources << /Font << /F %s >> >> >>" % FONT] * pages,
    ]
    file = b"%PDF-1.4\n"
    table = b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, each in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, each)
    trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n" % (len(objects) + 1, len(file))
    return file + table + trailer + b"%%EOF\n"


def pdf(text, **options):
    return pdf_of(drawn(text), **options)
