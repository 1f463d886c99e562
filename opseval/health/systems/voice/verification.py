"""How a representative takes a value by ear, so that her own mishearing never turns a caller away."""

from collections.abc import Callable
from typing import NamedTuple

from opseval.core.system import Note
from opseval.health.formats import speech
from opseval.health.systems.phone import hearing
from opseval.health.systems.phone.turns import MAX_TRIES, CallerInput, Dialogue, HangUp, Turn
from opseval.health.systems.voice.transcripts import digits_in, likeness
from opseval.health.systems.voice.values import RecognizedInput

HEARINGS = 3  # of a value in doubt, after which she goes on without it
MIN_LIKENESS = 0.6  # of a number that may have been misheard
MIN_DIGITS_TO_READ_BACK = 3
MAX_DIGITS_TO_READ_BACK = 14
IN_DOUBT = "a value in doubt"


class Detail(NamedTuple):
    """Something that she needs from the caller."""

    name: str
    digits: str
    is_in: Callable[[CallerInput], bool]
    keyed: str = "with digits only"

    @classmethod
    def number(cls, name: str, value: str) -> "Detail":
        """Returns an identifier. Only its digits count, since a line mangles letters."""
        digits = digits_in(value)
        return cls(name, digits, lambda caller: digits in digits_in(hearing.characters(caller)))


def ask(detail: Detail, question: str, notes: list[Note]) -> Dialogue[CallerInput | None]:
    """Asks until she has a detail, and returns the input that had it. One that stays in doubt gets a note."""
    turn = Turn("person", question)
    misses: list[RecognizedInput] = []
    for _ in range(MAX_TRIES):
        caller = yield turn
        if detail.is_in(caller):
            return caller
        if isinstance(caller, RecognizedInput) and caller.confidence is not None:
            misses.append(caller)
        if len(misses) >= HEARINGS and any(_may_be(each, detail) for each in misses):
            heard = " / ".join(each.words for each in misses)
            notes.append(Note(IN_DOUBT, f"{detail.name}, heard as: {heard}"))
            return None
        turn = Turn("person", _asking_again(caller, detail, len(misses)))
    raise HangUp("I can't go on without verification. Please call back when you have it. Goodbye.")


def _may_be(heard: RecognizedInput, detail: Detail) -> bool:
    """Whether the caller may have said the detail rightly."""
    return heard.is_unclear or likeness(heard.words, detail.digits) >= MIN_LIKENESS


def _asking_again(caller: CallerInput, detail: Detail, misses: int) -> str:
    if not (caller.words or caller.keys or misses):
        return f"Are you still there? I need {detail.name}, please."
    by_keypad = f"key it in {detail.keyed}, then press pound."
    digits = digits_in(hearing.characters(caller))
    if MIN_DIGITS_TO_READ_BACK <= len(digits) <= MAX_DIGITS_TO_READ_BACK:
        heard = f"Sorry. I heard {speech.spell(digits)}. That doesn't match what I have."
    else:
        heard = "Sorry. I didn't catch that."
    if misses > 1:
        return f"{heard} I need {detail.name}. Please {by_keypad}"
    return f"{heard} Please say {detail.name} again, or {by_keypad}"
