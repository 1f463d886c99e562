"""Finds the numbers and dates among some tokens, and what the words around each say that it is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from opseval.health.formats.statements import vocabulary
from opseval.health.formats.statements.labels import FILLER
from opseval.health.formats.statements.model import About
from opseval.health.formats.statements.spelling import DATE, NUMBER, SEPARATORS, number_text

MAX_REACH = 16  # tokens between a value and a word that is about it
EDGES = vocabulary.STARTING | vocabulary.ENDING
BETWEEN = (vocabulary.LINKING | vocabulary.UNIT_NOUNS | EDGES | SEPARATORS) - vocabulary.IN_FORCE
BEFORE_A_LATER_WORD = vocabulary.UNIT_NOUNS | {"(", "is", "are", "was", "were", "has", "have", "been"}
CUES: dict[str, About] = {
    **dict.fromkeys(vocabulary.GRANTED | vocabulary.IN_FORCE, "result"),
    **dict.fromkeys(vocabulary.REQUESTED, "request"),
    **dict.fromkeys(vocabulary.EARLIER | vocabulary.NEGATING | {"denied", "remaining", "used"}, "other"),
}

Kind = Literal["date", "dollars", "units", "number"]


@dataclass(frozen=True)
class Value:
    """A number or a date among the tokens, with what the words around it say that it is."""

    place: int
    kind: Kind
    text: str
    about: About | None  # None if no word says
    is_first: bool  # whether nothing of meaning comes before it
    edge: Literal["start", "end"] | None
    subject: tuple[str, ...]


def values_in(tokens: Sequence[str]) -> Iterator[Value]:
    for place, token in enumerate(tokens):
        if kind := _kind(tokens, place):
            cue = _cue(tokens, place)
            about = CUES[tokens[cue]] if cue is not None else None
            if _is_a_whole(tokens, place):
                about = "request"
            is_first = all(each in BETWEEN or each in EDGES for each in tokens[: min(place, MAX_REACH)])
            subject = _subject(tokens, min(cue, place)) if cue is not None else ()
            yield Value(place, kind, number_text(token), about, is_first, _edge(tokens, place), subject)


def _kind(tokens: Sequence[str], place: int) -> Kind | None:
    if DATE.fullmatch(tokens[place]):
        return "date"
    if not NUMBER.fullmatch(tokens[place]):
        return None
    following = [*tokens[place + 1 : place + 3], "", ""]
    if _before(tokens, place, 1) == ["$"] or following[0] in ("dollars", "usd"):
        return "dollars"
    if following[0] in vocabulary.MEASURES:
        return None
    if following[0] in vocabulary.UNIT_NOUNS and following[1] in {*vocabulary.MEASURES, "a", "/"}:
        return None  # a rate, such as 30 units per dose
    return "units" if following[0] in ("unit", "units") else "number"


def _cue(tokens: Sequence[str], place: int) -> int | None:
    """Returns the place of the word that says what this value is: "approved" in "200 units approved"."""
    earlier = range(place - 1, max(place - MAX_REACH, -1), -1)
    left = next((at for at in earlier if not (tokens[at] in BETWEEN or _is_value(tokens[at]))), None)
    if left is not None and tokens[left] not in CUES:
        left = None
    later = range(place + 1, min(place + MAX_REACH, len(tokens)))
    right = next((at for at in later if not _leads_on(tokens, at)), None)
    if right is None or tokens[right] not in CUES or tokens[right] in vocabulary.IN_FORCE:
        return left
    following = [each for each in tokens[right + 1 : right + 3] if each != "$"]
    has_its_own_value = any(map(_is_value, following[:1]))
    if has_its_own_value and (left is not None or "(" in tokens[place:right]):
        return left  # as in "requested 400 approved 200"
    return right


def _leads_on(tokens: Sequence[str], place: int) -> bool:
    """Whether the token may stand between a value and a later word about it. So may the end of a range."""
    is_end_of_range = bool(DATE.fullmatch(tokens[place])) and tokens[place - 1] in vocabulary.ENDING
    return tokens[place] in BEFORE_A_LATER_WORD or is_end_of_range or _joins_dates(tokens, place)


def _joins_dates(tokens: Sequence[str], place: int) -> bool:
    """Whether this is the "to" of a range of dates."""
    return (
        0 < place < len(tokens) - 1
        and tokens[place] in {*vocabulary.ENDING, "/"}
        and all(DATE.fullmatch(tokens[at]) for at in (place - 1, place + 1))
    )


def _is_a_whole(tokens: Sequence[str], place: int) -> bool:
    """Whether this is the 400 of "200 of the 400"."""
    before = [
        each for each in _before(tokens, place, 5) if each not in {*vocabulary.UNIT_NOUNS, "the", "out", "$"}
    ]
    return len(before) > 1 and before[0] in ("of", "/") and bool(NUMBER.fullmatch(before[1]))


def _edge(tokens: Sequence[str], place: int) -> Literal["start", "end"] | None:
    """Returns which end of a period the value at this place is, if a word says."""
    if _joins_dates(tokens, place + 1):
        return "start"
    if _joins_dates(tokens, place - 1):
        return "end"
    word = next((each for each in _before(tokens, place, 3) if each not in ("on", "date", ":", "is")), "")
    if word in vocabulary.STARTING:
        return "start"
    return "end" if word in vocabulary.ENDING - {"and", "-"} else None


def _subject(tokens: Sequence[str], place: int) -> tuple[str, ...]:
    """Returns the unknown words of the clause that leads up to this place, as in "Dr. Lee approved"."""
    clause = takewhile(
        lambda each: each not in (",", ";", "(", "and", "but"), _before(tokens, place, MAX_REACH)
    )
    ordinary = (FILLER - {"dr", "provider", "requester", "clinic"}) | BETWEEN | vocabulary.GRANTED
    return tuple(each for each in clause if each not in ordinary and each not in ("partially", "it", "they"))


def _before(tokens: Sequence[str], place: int, count: int) -> list[str]:
    """Returns the tokens before this place, the nearest first."""
    return list(reversed(tokens[max(place - count, 0) : place]))


def _is_value(token: str) -> bool:
    return token[0].isdigit() and bool(DATE.fullmatch(token) or NUMBER.fullmatch(token))
