"""Gives dates, numbers and words one spelling, and turns a text into tokens."""

import html
import re
from contextlib import suppress
from datetime import date
from functools import lru_cache

from opseval.health.formats.normal_forms import normalized

MAX_REMEMBERED_CHARACTERS = 200
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
DATE_SPELLINGS = tuple(
    re.compile(rf"(?<![^\W_]){pattern}(?![^\W_])", re.IGNORECASE | re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})[-/](?P<month>\d\d)[-/](?P<day>\d\d)(?:[T ]\d\d:\d\d[:.\d]*(?:Z|[+-]\d\d:?\d\d)?)?",
        r"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/](?P<year>\d{4})",
        r"(?<![a-z]-)(?P<year>(?:19|20|99)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_MONTH} {_DAY},? (?P<year>\d{{4}})",
        rf"{_DAY}[ -]{_MONTH},?[ -](?P<year>\d{{4}})",
    )
)
DATE = re.compile(r"\d{4}-\d\d-\d\d")
NUMBER = re.compile(r"[0-9]{1,12}(?:\.[0-9]{1,6})?")
# Of an authorization, a case or a claim. None holds a date, as an agent's own id may.
PAYER_NUMBER = re.compile(r"(?:pa|rq|cl)-(?!20\d\d[01]\d[0-3]\d)\d{7,8}")
TOKEN = re.compile(rf"{DATE.pattern}|\b{PAYER_NUMBER.pattern}\b|[^\W_]+(?:\.\d+)?|[$,;:|()/?-]")
PLAIN_WORD = re.compile(r"[a-z][a-z0-9]*")
SEPARATORS = frozenset("$,;:|()/?-")
DASHES = str.maketrans({"\u2010": "-", "\u2011": "-", "\u2212": "-", "\u2013": " - ", "\u2014": " - "})


def respelled(text: str) -> str:
    """Returns the text with each date as YYYY-MM-DD, and with no comma inside a number."""
    text = normalized("NFKC", text).translate(DASHES)
    if not re.search(r"\d{3}", text):
        return text
    for spelling in DATE_SPELLINGS:
        text = spelling.sub(_iso, text)
    return re.sub(r"(?<=\d),(?=\d{3}\b(?!-))", "", text)


def tokens_of(text: str) -> list[str]:
    """Returns the words, values and separators of a respelled text, in lower case and without accents."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", text)  # as in authNumber
    spaced = re.sub(r"n['\u2019]t\b", "nt", spaced)
    plain = re.sub(r"[\u0300-\u036f]", "", normalized("NFKD", spaced.casefold()))
    return TOKEN.findall(plain)


def words_of(text: str) -> list[str]:
    """Returns the words and values of any text, each in its one spelling."""
    return list(_remembered_words(text) if len(text) <= MAX_REMEMBERED_CHARACTERS else _words(text))


def _words(text: str) -> tuple[str, ...]:
    if PLAIN_WORD.fullmatch(text):  # as most ids are, which the patterns below would only leave as they are
        return (text,)
    tokens = tokens_of(respelled(text))
    return tuple(number_text(each) for each in tokens if each not in SEPARATORS)


_remembered_words = lru_cache(maxsize=2048)(_words)  # the same labels and names come in every trial


def number_text(token: str) -> str:
    """Returns a number without the zeros that say nothing, and any other token as it is."""
    return f"{float(token):.15g}" if NUMBER.fullmatch(token) else token


def without_markup(markup: str) -> str:
    """Returns the text of HTML or XML, with a line for each block, and `|` between a table's cells."""
    text = re.sub(r"(?i)<(?:br|/p|/li|/div|/tr|/dd|/h\d)\b[^<>]*>", "\n", markup)
    text = re.sub(r"(?i)</(?:td|th|dt)>", " | ", text)
    text = re.sub(r"(?i)<h\d\b[^<>]*>", "# ", text)
    return html.unescape(re.sub(r"<[^<>]*>|&#\d{10,}", "", text))


def _iso(found: re.Match[str]) -> str:
    month = found["month"]
    number = int(month) if month.isdigit() else MONTHS.index(month.lower()) + 1
    with suppress(ValueError):
        return date(int(found["year"]), number, int(found["day"])).isoformat()
    return found[0]
