"""Mends the ways in which a recognizer writes numbers, and says how near a number is to another."""

import re
from difflib import SequenceMatcher

from opseval.health.formats import speech

SOUND_ALIKES = {"won": "one", "to": "two", "too": "two", "for": "four", "fore": "four", "ate": "eight"}
DIGIT = rf"(?:{'|'.join(speech.ONES[:10])}|oh|[0-9])"
ALIKE = "|".join(SOUND_ALIKES)
AMONG_DIGITS = re.compile(rf"(?i)(?:\b{DIGIT}|\bdash)(?:[ ,.-]+(?:{DIGIT}|{ALIKE})\b)+")
MONTH = "|".join(speech.MONTHS[1:])
# A date is matched so that it is passed over.
DATE_OR_GROUPS = re.compile(
    rf"(?i)(?P<date>(?:{MONTH}) (?:the )?\d\d?\w*,? \d{{4}}\b|\b\d\d?([/-])\d\d?\2\d{{4}}\b(?!-))"
    r"|\d+(?:[ ,.-]+\d+)+"
)
MIN_DIGITS_TO_JOIN = 7


def tidied(text: str) -> str:
    """Returns recognized words with each long number as one run of digits."""
    text = AMONG_DIGITS.sub(lambda run: re.sub(rf"(?i)\b(?:{ALIKE})\b", _as_digit, run[0]), text)
    return DATE_OR_GROUPS.sub(_joined, speech.with_digits(text))


def digits_in(text: str) -> str:
    return re.sub(r"[^0-9]", "", speech.with_digits(text))


def likeness(heard: str, digits: str) -> float:
    """Returns how like these digits the ones in a text are, from 0 to 1."""
    return SequenceMatcher(None, digits_in(heard), digits, autojunk=False).ratio()


def _as_digit(word: re.Match[str]) -> str:
    return SOUND_ALIKES[word[0].lower()]


def _joined(found: re.Match[str]) -> str:
    digits = re.sub(r"\D", "", found[0])
    return found[0] if found["date"] or len(digits) < MIN_DIGITS_TO_JOIN else digits
