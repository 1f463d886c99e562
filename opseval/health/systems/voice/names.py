"""Finds a person's name in recognized speech, where it is seldom spelled as the chart has it."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import combinations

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
    return any(_is_like(heard, first, last) for heard in _possible_names(text))


def _possible_names(text: str) -> Iterator[tuple[str, str]]:
    """Yields the letters of each short run of words, for each way to cut it into a first and a last name.

    The last must have a capital, which is the recognizer's sign of a name. Without that, "this is Maria
    calling" would be Maria Collins.
    """
    for sentence in re.split(r"[.?!]", text):
        words = sentence.split()
        letters = [_letters(each) for each in words]
        for start in range(len(words)):
            for cut, end in combinations(range(start + 1, min(start + MAX_WORDS, len(words)) + 1), 2):
                if any(each.istitle() and len(each) > 1 for each in words[cut:end]):
                    yield "".join(letters[start:cut]), "".join(letters[cut:end])


def _is_like(heard: tuple[str, str], first: str, last: str) -> bool:
    return (
        _likeness(heard[0], first) >= MIN_PART_LIKENESS
        and _likeness(heard[1], last) >= MIN_PART_LIKENESS
        and _likeness("".join(heard), first + last) >= MIN_LIKENESS
    )


def _likeness(heard: str, name: str) -> float:
    return SequenceMatcher(None, heard, name).ratio()


def _letters(text: str) -> str:
    return "".join(words_of(text))
