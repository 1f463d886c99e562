"""Reads a decision, from a label's value or from a plain sentence."""

import re
from collections.abc import Iterator, Sequence

from opseval.health.formats.statements.model import Statement
from opseval.health.formats.statements.spelling import SEPARATORS

_AUTHORIZATION_IS = r"(?:prior )?auth\w* (?:is )?"
# Each decision, and the words that start a value which means it. The first that matches is taken.
SPELLINGS = {
    "partial": r"(?:approved|paid) (?:partial(?:ly)?|in part)|partial(?:ly)?(?: (?:approved|approval|paid))?",
    "approved": r"(?:fully )?(?:approved|authori[sz]ed)(?: in full)?",
    "denied": r"denied",
    "pended": r"pended",
    "pending": r"pending",
    "not-required": rf"(?:{_AUTHORIZATION_IS})?not required|no {_AUTHORIZATION_IS}(?:required|needed)",
    "not-found": r"not found",
    "active": r"active",
    "terminated": r"terminated|inactive",
    "other-payer": r"other payer",
    "paid": r"(?:fully )?paid(?: in full)?",
    "submitted": r"submitted",
}
# Only under the label "decision" are these sure to be the payer's.
LOOSE_SPELLINGS = {"denied": r"rejected", "terminated": r"not covered"}

_THE = r"(?:(?:the|this|our|patient|member|s|prior) )*"
_REQUEST = (
    rf"{_THE}(?:authorization request|authorization|auth|pa|request|claim|coverage|eligibility|treatment)"
)
# What may come before a decision in a sentence that plainly states it, and what may come after.
OPENING = re.compile(rf"(?:{_THE}(?:payer|insurer|plan) (?:has )?|{_REQUEST} (?:is |was |has been |: |- )?)?")
CLOSING = re.compile(
    rf"(?: (?:{_REQUEST}|it|by the payer|to the payer|today))*(?:$| [,;(-]| (?:for|so|and) )"
)


def decision_at_start(words: Sequence[str], *, is_labelled: bool) -> tuple[Statement, int] | None:
    """Returns the decision that these words start with, and how many of them spell it."""
    text = " ".join(words)
    spellings = list(SPELLINGS.items())
    if is_labelled:
        spellings += LOOSE_SPELLINGS.items()
    for decision, pattern in spellings:
        if found := re.match(rf"(?:{pattern})\b", text):
            return _statement(decision, found[0]), len(found[0].split())
    return None


def decisions_in_prose(tokens: Sequence[str]) -> Iterator[tuple[Statement, int]]:
    """Yields the decision that opens a sentence, as in "The payer approved, so …", and its token count."""
    text = " ".join(tokens[:20])
    opening = OPENING.match(text)
    for start in dict.fromkeys((0, opening.end() if opening else 0)):
        rest = text[start:].split()
        found = decision_at_start([each for each in rest if each not in SEPARATORS], is_labelled=False)
        if found is None or "was active" in text:
            continue
        statement, length = found
        if "-" in rest[:length]:  # as in other-payer
            length += 1
        if CLOSING.match("".join(f" {each}" for each in rest[length:])):
            yield statement, len(text[:start].split()) + length
            return


def _statement(decision: str, spelling: str) -> Statement:
    if decision == "submitted":
        return Statement("submitted", "yes", "prose")
    return Statement("decision", decision, "prose", is_in_full="full" in spelling)
