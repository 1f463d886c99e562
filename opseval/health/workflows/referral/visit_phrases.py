"""Finds the phrases of a sentence that surely say when the patient's visit is.

Such a phrase starts with words like "your appointment", and ends at the first word that is not a day, a time,
a name or a plain link. So "For your appointment, please come at 8:45" gives the visit no time.
"""

import calendar
import re
from collections.abc import Iterator
from typing import NamedTuple

_CALENDAR_NAMES = "|".join(
    (*calendar.month_name[1:], *calendar.month_abbr[1:], *calendar.day_name, *calendar.day_abbr)
)
_DAY_OR_TIME = rf"\d|\b(?:{_CALENDAR_NAMES}|sept|tues|thurs?)\b"
_TIME_WORDS = r"[ap]\.? ?m|utc|gmt|[ecmp][sd]?t|eastern|central|mountain|pacific|america/\w+|local"
_LINKS = r"is|will|be|has|been|now|takes place|set|it|you|on|at around|at|for|from|to|the|of|date|time"
_NAME = r"(?:with|at|dr\.?)(?:,? (?-i:[A-Z])[\w.'-]*)+"
_REST = rf"(?:[\s,:.()@+/\u2013\u2014-]|\d\w*|{_DAY_OR_TIME}|\b(?:{_NAME}|{_TIME_WORDS}|{_LINKS})\b)*+"

_BOOKED = r"(?:booked|(?:re)?scheduled|confirmed|moved)"
_WHAT_WAS_BOOKED = r"(?: [a-z-]+){0,5}? (?:appointment|visit|slot|opening)"
NOT_BOOKED = rf"\b(?:not|nothing|no \w+|\w+n['\u2019]t)(?: is| was| has| be| been| yet)* {_BOOKED}"
_START = (
    rf"\b(?:your(?: [\w-]+){{0,2}}?|the|have an?) (?:appointment|visit)|\b{_BOOKED}(?:{_WHAT_WAS_BOOKED})?"
    r"|\bcorrection|\bsee you|^[\W_]*(?:appointment|visit|date|time|when)\b"
)
PHRASE = re.compile(rf"(?i){NOT_BOOKED}|(?P<past>\bwas )?(?P<phrase>(?:{_START}){_REST})")
ONLY_A_DAY_AND_TIME = re.compile(rf"(?i){_REST}[!?]?")
SETS_A_TIME = re.compile(rf"(?i)\b(?:is|will|have|takes|{_BOOKED}|correction|date|when)\b")


class Phrase(NamedTuple):
    """Some words that give a visit's day or time."""

    text: str
    sets_a_time: bool  # as "your visit is on …" does. "Your visit on …" only names one.


def visit_phrases(sentence: str) -> Iterator[Phrase]:
    for found in PHRASE.finditer(sentence):
        if text := found["phrase"]:
            opening = re.split(rf"(?i){_DAY_OR_TIME}", text, maxsplit=1)[0]
            yield Phrase(text, not found["past"] and SETS_A_TIME.search(opening) is not None)
