"""Patterns, which read values out of a message and are filled from them."""

import json
import time
from datetime import date

import httpx
import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from opseval.core.http import Request
from opseval.patterns.data import pattern_of
from opseval.patterns.messages import RequestPattern
from opseval.patterns.reading import Reading
from opseval.patterns.vocabulary import Name, PatternError, Vocabulary

NAMES = {
    "who": Name(),
    "other": Name(),
    "day": Name("date"),
    "last_day": Name("date"),
    "count": Name("number"),
    "id": Name(stands_alone=True),
    "state": Name(choices=("open", "shut")),
    "tag": Name(group="tags"),
    "content": Name("bytes", "files"),
    "filename": Name(group="files"),
}
WORDS = {"state": {"open": ("O", "opened"), "shut": (False,)}, "state:long": {"open": ("It is open",)}}
VOCABULARY = Vocabulary("the message", NAMES, WORDS)


def read(example, data):
    reading = Reading()
    pattern_of(example, VOCABULARY, ()).read(data, "body", reading)
    return reading


def fill(example, **values):
    return pattern_of(example, VOCABULARY, ()).fill(values)


@pytest.mark.parametrize(
    ("example", "values", "written"),
    [
        ("{day}", {"day": "1980-01-31"}, "1980-01-31"),
        ("{day:%m/%d/%Y}", {"day": "1980-01-31"}, "01/31/1980"),
        ("{day:%d %b %Y}", {"day": "1980-01-31"}, "31 Jan 1980"),
        ("{day:%Y-%m-%dT%H:%M:%SZ}", {"day": "1980-01-31"}, "1980-01-31T00:00:00Z"),
        ("{day:unix}", {"day": "1970-01-02"}, 86400),
        ("{day:unix_ms}", {"day": "1970-01-02"}, 86_400_000),
        ("{day}-{last_day}", {"day": "2026-01-02", "last_day": "2026-03-04"}, "2026-01-02-2026-03-04"),
        ("{day:%Y%m%d}-{last_day:%Y%m%d}", {"day": "2026-01-02"}, "20260102-"),
        ("{count}", {"count": 150}, 150),
        ("{count:text}", {"count": 150}, "150"),
        ("{count:cents}", {"count": 412.55}, 41255),
        ("${count:,.2f}", {"count": 1412.5}, "$1,412.50"),
        ("{who}, {other}", {"who": "Van der Berg", "other": "Hye-jin"}, "Van der Berg, Hye-jin"),
        ("{{{who}}}", {"who": "x"}, "{x}"),
        ("{state}", {"state": "open"}, "O"),
        ("{state}", {"state": "shut"}, False),
        ("data:text/plain;base64,{content}", {"content": b"hi"}, "data:text/plain;base64,aGk="),
        ([{"t": "{tag}"}], {"tags": [{"tag": "a"}, {"tag": "b"}]}, [{"t": "a"}, {"t": "b"}]),
    ],
)
def test_a_pattern_works_in_both_directions(example, values, written):
    assert fill(example, **values) == written
    assert read(example, written).values == values


@pytest.mark.parametrize(
    ("example", "value", "written"),
    [("{who:nodot}", "M05.79", "M0579"), ("{who:(###) ###-####}", "2025550143", "(202) 555-0143"),
     ("{who:int}", "RQ-123", 123), ("{who:lower}", "RQ", "rq")],
)  # fmt: skip
def test_a_text_has_styles(example, value, written):
    assert fill(example, who=value) == written


@pytest.mark.parametrize(
    ("example", "data", "difference"),
    [
        ({"a": {"b": "{who}"}}, {"a": {}}, "body.a.b is missing"),
        ({"a": "{who}"}, {"a": ""}, "body.a is missing"),
        ({"a": "{who}"}, {"a": {"x": 1}}, "body.a should be text"),
        ({"a": "{day:%Y%m%d}"}, {"a": "1980-01-31"}, "body.a should be a date like 19800131"),
        ({"a": "{day}"}, {"a": "19800131"}, "body.a should be a date like 1980-01-31"),
        ({"a": "{count}"}, {"a": True}, "body.a should be a number"),
        ({"a": "ROUTINE"}, {"a": "URGENT"}, 'body.a should be "ROUTINE"'),
        ({"a": "{state}"}, {"a": "ajar"}, "body.a is 'ajar', and should be one of O, false"),
        ({"a": "{who}", "b": "{who}"}, {"a": "x", "b": "y"}, "body.b should be the same as body.a"),
        ({"a": [{"b": "{who}"}]}, {"a": []}, "body.a[0] is missing"),
        ({"a": [{"b": "{tag}"}]}, {"a": [{"b": "x"}, {}]}, "body.a[1].b is missing"),
        ({"a": ["{tag}"]}, {"a": ["x"] * 1001}, "body.a should be a list of up to 1,000 elements"),
    ],
)
def test_the_first_difference_names_its_place(example, data, difference):
    assert str(read(example, data).differences[0]) == difference


def test_what_a_pattern_omits_is_set_apart():
    reading = read({"dx": ["{who}"]}, {"dx": ["M05.79", "I10"], "note": "urgent"})
    assert (reading.values, reading.differences) == ({"who": "M05.79"}, [])
    assert reading.others == [("body.dx", "I10"), ("body.note", "urgent")]


def test_elements_are_told_apart_by_their_literals_in_any_order():
    example = [{"type": "MI", "v": "{who}"}, {"type": "NPI", "v": "{other}"}]
    data = [{"type": "NPI", "v": "2"}, {"type": "SSN", "v": "3"}, {"type": "MI", "v": "1"}]
    assert read(example, data).values == {"who": "1", "other": "2"}


def test_an_optional_part_may_be_absent_with_its_literals():
    example = {"a": "{who}", "b": {"kind": "x", "v": "{other?}"}, "c": "{day}"}
    assert fill(example, who="w") == {"a": "w", "c": None}
    assert [each.place for each in read(example, {"a": "w"}).differences] == ["body.c"]


def test_a_second_spelling_is_written_and_not_read():
    example = {"code": "{state}", "text": "{state:long}"}
    assert fill(example, state="open") == {"code": "O", "text": "It is open"}
    assert read(example, {"code": "OPENED", "text": "anything"}).values == {"state": "open"}


@pytest.mark.parametrize(
    ("example", "message"),
    [
        ("{whom}", "has no {whom}; did you mean 'who'"),
        ({"a": {"who": None}}, 'in quotes, as in "{who}"'),
        ("{day:YYYYMMDD}", "no format 'YYYYMMDD'.*%m/%d/%Y"),
        ("{day:%Y%M%d}", "needs a year, a month and a day"),
        ("{ who }", "can't read"),
        ("{who", "can't read"),
        ("{who}{other}", "nothing marks where"),
        ("auth_{id}", "stands for the whole number"),
    ],
)
def test_a_mistake_in_a_pattern_says_what_to_do(example, message):
    with pytest.raises(PatternError, match=message):
        pattern_of(example, VOCABULARY, ())


def test_a_long_text_is_read_in_one_pass():
    started = time.monotonic()
    assert read("{who} {other} {tag} {filename}!", "a " * 200_000).differences
    assert time.monotonic() - started < 1


def received(pattern, method, url, headers, body):
    url = httpx.URL(url)
    headers = {name.lower(): value for name, value in headers.items()}
    reading = pattern.read_path(url.path)
    pattern.read_rest(Request(method, url.path, url.query.decode(), headers, body), reading)
    return reading


TEXTS = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1).filter(lambda t: t == t.strip())


@given(
    kind=st.sampled_from(["body", "form", "multipart", "query"]),
    who=TEXTS,
    day=st.dates(date(1900, 1, 1), date(2100, 1, 1)),
    count=st.integers(0, 10**6),
    tags=st.lists(st.sampled_from(["a", "b c", "é&=+"]), min_size=1, max_size=3),
)
def test_a_request_reads_as_it_was_filled(kind, who, day, count, tags):
    example = {kind: {"w": "{who}", "inner": {"d": "{day:%m/%d/%Y}"}, "n": "{count}", "t": ["{tag}"]}}
    pattern = RequestPattern("POST", "/a/{id}", example, VOCABULARY, ())
    values = {
        "id": "A 1",
        "who": who,
        "day": str(day),
        "count": count,
        "tags": [{"tag": each} for each in tags],
    }
    path, options = pattern.fill(values)
    sent = httpx.Request("POST", f"http://api.test{path}", **options)
    reading = received(pattern, "POST", sent.url, sent.headers, sent.read())
    assert (reading.values, reading.differences) == (values, [])


def test_an_upload_by_requests_keeps_its_bytes_and_its_json_part():
    example = {"multipart": {"file": "{content}", "meta": {"who": "{who}"}}}
    pattern = RequestPattern("POST", "/", example, VOCABULARY, ())
    content = b"%PDF\r\n\xff\x00--\r\n"
    parts = {"file": ("né.pdf", content), "meta": ("blob", json.dumps({"who": "x"}), "application/json")}
    sent = requests.Request("POST", "http://api.test/", files=parts).prepare()
    reading = received(pattern, "POST", sent.url, sent.headers, sent.body)
    assert reading.values == {"filename": "né.pdf", "content": content, "who": "x"}
