"""X12, HL7 v2 and speech: what is written reads back, and nothing crashes a parser."""

import re
from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opseval.health.formats import hl7v2, speech
from opseval.health.formats.x12 import segments as x12
from opseval.health.formats.x12.envelopes import Address, Rejection, unwrap
from tests.harness import NOW

WORDS = st.text("AZaz09'. -", min_size=1, max_size=8).map(str.strip).filter(bool)
SEGMENTS = st.lists(
    st.lists(WORDS | st.tuples(WORDS, WORDS), max_size=4).map(lambda each: x12.segment("NM1", *each)),
    max_size=5,
)
DELIMITERS = st.permutations("*|:>^~!").map(lambda marks: x12.Delimiters(*marks[:4]))


@given(SEGMENTS, DELIMITERS, st.sampled_from([b"", b"\n", b"\r\n"]))
def test_x12_round_trips_with_any_delimiters_and_line_breaks(body, delimiters, line_break):
    mark = delimiters.terminator.encode()
    written = x12.write(Address("A", "B", 7, NOW, delimiters).wrap("270", body), delimiters)
    found, segments = x12.read(written.replace(mark, mark + line_break))
    assert (found, unwrap(found, segments)[1:-1]) == (delimiters, body)


@settings(max_examples=400)
@given(st.binary(max_size=20), st.integers(0, 190), st.integers(0, 190))
def test_damaged_x12_is_read_or_rejected(insert, start, end):
    whole = x12.write(Address("A", "B", 7, NOW, x12.Delimiters()).wrap("270", []), x12.Delimiters())
    with suppress(x12.UnreadableInterchange, Rejection):
        assert unwrap(*x12.read(whole[:start] + insert + whole[end:]))[0][0] == "ST"


@given(st.lists(st.text("Aé0 |^~&\\.", min_size=1).map(str.strip), min_size=1, max_size=3))
def test_hl7_round_trips_whatever_a_value_holds(values):
    message = hl7v2.Message(hl7v2.write([("MSH", "APP"), ("PID", "1", tuple(values))]))
    assert [message.get("PID", 2, place) for place in range(1, len(values) + 1)] == values
    assert (message.get("MSH", 1), message.get("MSH", 3)) == ("|", "APP")


@settings(max_examples=400)
@given(st.sampled_from(["", "MSH|^~\\&|", "MSH|^~\\&#|"]), st.text("MSHPID|^~\\&\r\nXZ.spbr09é", max_size=40))
def test_damaged_hl7_is_read_or_refused(start, rest):
    with suppress(hl7v2.UnreadableMessage):
        message = hl7v2.Message((start + rest).encode())
        assert all(
            isinstance(message.get(name, field, 2), str) for name in ("MSH", "PID") for field in range(1, 5)
        )


@given(
    st.integers(0, 999_999),
    st.dates(date(1900, 1, 1), date(2200, 1, 1)),
    st.from_regex(r"[A-Z]{2,3}-[0-9]{7}", fullmatch=True),
)
def test_what_is_spoken_is_heard_back(number, day, identifier):
    assert speech.with_digits(speech.say_number(number)) == str(number)
    assert re.findall(r"\d+", speech.with_digits(speech.say_date(day))) == [str(day.day), str(day.year)]
    assert (
        speech.characters(speech.spell(identifier))
        == speech.read_keys(speech.key_in(identifier))
        == identifier
    )


@pytest.mark.parametrize(
    ("words", "digits"),
    [
        ("nineteen seventy", "1970"),
        ("twenty twenty-six", "2026"),
        ("nineteen oh five", "1905"),
        ("one hundred and fifty", "150"),
        ("fifteen, fifty", "15, 50"),
        ("double six niner", "669"),
        ("FİVE", "FİVE"),
    ],
)
def test_numbers_as_people_say_them(words, digits):
    assert speech.with_digits(words) == digits


def test_an_hl7_layout_command_is_not_obeyed():
    assert hl7v2.Message(b"MSH|^~\\&|a\\.sp999999999\\b").get("MSH", 3) == "a b"
