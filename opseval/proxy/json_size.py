"""Says what JSON would take in memory, without parsing it."""

MARK_BYTES = 256  # for each comma, bracket and brace, with the copies that a validator makes
MANY_MARKS = 2000
MAX_QUOTES = 400_000  # past these, the rest is counted whole


def parsed_bytes(body: bytes) -> int:
    """Returns about how much a body's values would take once parsed, beside their text."""
    if body.startswith(b"--"):  # a form with files, which fails to parse at once
        return 0
    marks = _marks_in(body)
    if marks > MANY_MARKS:  # then it is worth leaving out those inside strings
        unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
        marks = _marks_in(b"".join(unescaped.split(b'"', MAX_QUOTES)[::2]))
    return marks * MARK_BYTES


def _marks_in(text: bytes) -> int:
    return text.count(b",") + text.count(b"[") + text.count(b"{")
