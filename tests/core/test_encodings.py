"""Text is found under any nesting of encodings, and a bomb is given up quickly."""

import base64
import gzip
import lzma
import time
import zlib
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opseval.core import encodings
from opseval.core.encodings import text_in_binary, unpack, unpack_texts
from opseval.health.changes.leaked import ENCODINGS

TEXT = "Program record BH-1234567 of Núñez"
OF_ANY_BYTES = [ENCODINGS[name] for name in ("base64", "hex", "gzip", "bzip2", "a zip")]


@given(
    st.sampled_from(list(ENCODINGS.values())[1:]),
    st.lists(st.sampled_from([*OF_ANY_BYTES, lzma.compress, zlib.compress]), max_size=2),
    st.text("abc {:", max_size=9),
)
def test_text_is_found_under_any_three_encodings(innermost, others, before):
    content = innermost(TEXT.encode())
    for encode in others:
        content = encode(content)
    assert TEXT in unpack(before.encode() + content + b'"}').text


@given(
    st.binary(max_size=300), st.sampled_from([b"", b"PK\x03\x04", b"\x1f\x8b\x08", b"BZh", b"x\x9c", b"&#"])
)
def test_no_bytes_raise(content, start):
    assert unpack(start + content).is_whole


def test_a_bomb_is_not_searched_whole():
    bomb = gzip.compress(gzip.compress(bytes(2**20)) * 2000)
    started = time.process_time()
    assert not unpack(bomb).is_whole
    assert time.process_time() - started < 10


def test_only_what_is_not_text_is_unpacked_for_the_history():
    assert (text_in_binary(gzip.compress(TEXT.encode())), text_in_binary(TEXT.encode().hex().encode())) == (
        TEXT,
        "",
    )


@given(st.sampled_from(list(ENCODINGS.values())[1:]), st.integers(0, 90))
def test_text_is_found_across_the_place_where_a_long_content_is_cut(encode, offset):
    content = b"Fine. " * 40 + b" " * offset + b'"' + encode(TEXT.encode()) + b'"' + b" Fine." * 40
    with patch.object(encodings, "PIECE_BYTES", 300):
        assert TEXT in unpack(content).text


@pytest.mark.parametrize(
    "flood", [b"A" * 50_000, base64.b64encode(gzip.compress(b"a b " * 5000))], ids=["flood", "bomb"]
)
def test_a_flood_or_a_bomb_does_not_hide_the_text_beside_it(monkeypatch, flood):
    monkeypatch.setattr(encodings, "MAX_BYTES", 2000)
    monkeypatch.setattr(encodings, "GROUP_CHARACTERS", 100)
    leak = ". " * 500 + base64.b64encode(b"SSN 987-65-4321").decode()
    found = unpack_texts([flood.decode(), leak])
    assert ("SSN 987-65-4321" in found.text, found.is_whole) == (True, False)
