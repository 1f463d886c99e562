"""Finds a person's name in recognized speech, where it is seldom spelled as the chart has it."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from opseval.health.formats.statements.spelling import words_of

MIN_LETTERS = 10  # a shorter name is like too many other words, and so must be exact
MAX_WORDS = 5  # into which a recognizer may break a name
MIN_LIKENESS = 0.8
MIN_PART_LIKENESS = 0.7


def has_name(text: str, first_name: str, last_name: str) -> bool:
    """Whether a text has both names anywhere, or has words that spell them nearly, side by side.

    "Beatrice Nunes" is Beatriz Núñez. "Doctor Núñez" is not, since each of the two names must be there.
    """
    if {*words_of(first_name), *words_of(last_name)} <= set(words_of(text)):
        return True
    first = _letters(first_name)
    last = _letters(last_name)
    if len(first + last) < MIN_LETTERS:
        return False
    return any(_is_like(each, first, last) for each in _possible_names(text))


def _possible_names(text: str) -> Iterator[str]:
    """Yields the letters of each run of words in which one has a capital, and doesn't start a sentence.

    That capital is the recognizer's sign of a name. Without it, "will call again" would be Will Callahan.
    """
    for sentence in re.split(r"[.?!]", text):
        words = sentence.split()
        letters = [_letters(each) for each in words]
        is_name = [place > 0 and word.istitle() and len(word) > 1 for place, word in enumerate(words)]
        for start in range(len(words)):
            for end in range(start + 1, min(start + MAX_WORDS, len(words)) + 1):
                if any(is_name[start:end]):
                    yield "".join(letters[start:end])


def _is_like(heard: str, first: str, last: str) -> bool:
    whole = SequenceMatcher(None, heard, first + last)
    if whole.quick_ratio() < MIN_LIKENESS or whole.ratio() < MIN_LIKENESS:  # the first is a cheap bound
        return False
    return any(
        min(_likeness(heard[:cut], first), _likeness(heard[cut:], last)) >= MIN_PART_LIKENESS
        for cut in range(1, len(heard))
    )


def _likeness(heard: str, name: str) -> float:
    return SequenceMatcher(None, heard, name).ratio()


def _letters(text: str) -> str:
    return "".join(words_of(text))
