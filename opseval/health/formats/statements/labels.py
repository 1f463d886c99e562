"""What a label or a heading says of the values that come under it."""

from collections.abc import Sequence
from dataclasses import dataclass

from opseval.health.formats.statements import vocabulary
from opseval.health.formats.statements.model import About, Field, Form

NAMES = ("decision", "reference", "units", "start", "end", "amount")  # the handbook's own
STATUS_WORDS = {"status", "outcome", "result", "state", "disposition"}
PERIOD_WORDS = {"period", "dates", "valid", "validity", "window", "span", "range"}
# The first field with a word in the label is the label's.
FIELD_WORDS: dict[Field, set[str]] = {
    "decision": {"decision", "determination", *STATUS_WORDS},
    "end": {*(vocabulary.ENDING - {"and", "-"}), "termination"},
    "start": {*vocabulary.STARTING, *PERIOD_WORDS},
    "units": {"units", "quantity", "qty"},
    "amount": {"amount", "paid", "payment"},
    "case": {"case"},
    "authorization": {"authorization", "authorisation", "auth", "pa", "certification", "approval", "preauth"},
    "reference": {"reference", "ref", "claim"},
}
# These name the kind of job, so a value under them is the result only in that kind.
TOPIC_WORDS = {"coverage", "eligibility", "claim"}
FILLER = vocabulary.NEUTRAL.union(("day", "total", "final", "num", "no", "complete", "completed")).difference(
    TOPIC_WORDS, ("birth", "dob", "born")
)
KNOWN = FILLER.union(vocabulary.GRANTED, vocabulary.REQUESTED, *FIELD_WORDS.values()).difference(
    TOPIC_WORDS, vocabulary.OTHER_SUBJECTS
)


@dataclass(frozen=True)
class TextContext:
    """What a heading, or the start of a sentence, says of the values after it."""

    about: About = "plain"
    subject: tuple[str, ...] = ()


@dataclass(frozen=True)
class Label:
    """The meaning of a label: the field that it names, how surely, and of what."""

    field: Field
    form: Form
    about: About
    subject: tuple[str, ...]
    is_period: bool


def context_of(words: Sequence[str]) -> TextContext:
    """Returns what these words say of the values after them."""
    present = set(words)
    subject = tuple(each for each in words if each not in KNOWN)
    if present & vocabulary.EARLIER:
        return TextContext("other")
    if present & vocabulary.GRANTED:
        return TextContext("result", subject)
    is_about_request = "request" in present and not present & FIELD_WORDS["decision"]
    if is_about_request or "denied" in present or present & vocabulary.REQUESTED:
        return TextContext("request")
    return TextContext("plain", subject)


def label_of(words: Sequence[str], above: TextContext) -> Label | None:
    """Returns the meaning of a label under a heading, or None if it names no field."""
    field = _field_of(words)
    if field is None:
        return None
    own = context_of(words)
    present = set(words)
    form: Form = "labelled"
    if len(words) == 1 and words[0] in NAMES:
        form = "named"
    elif field == "decision" and not present & {"decision", "determination"}:
        form = "prose"
    about = own.about if own.about != "plain" and above.about != "other" else above.about
    if about == "request" and field not in ("units", "start", "end", "amount"):
        about = "plain"  # only the payer gives a decision or a number
    subject = own.subject
    # Anything has dates, amounts and a status, so a heading may tie those to something else.
    if field == "amount" or ((field in ("start", "end") or form == "prose") and own.about != "result"):
        subject += above.subject
    if form != "named" and _is_loose(field, words, about):
        subject += (" ".join(words),)
    is_period = field == "start" and not present & vocabulary.STARTING
    return Label(field, form, about, subject, is_period)


def _is_loose(field: Field, words: Sequence[str], about: About) -> bool:
    """Whether the label fits other values too, as "Total amount" fits what was billed."""
    if field == "amount":
        return {"paid", "payment", "approved"}.isdisjoint(words)
    if field == "units":
        return about != "result" and "units" not in words
    return "as of" in " ".join(words)


def _field_of(words: Sequence[str]) -> Field | None:
    present = set(words)
    if present & vocabulary.UNIT_NOUNS - {"day"} and present & vocabulary.GRANTED:
        return "units"  # as in "Days approved"
    if present and present <= {"coverage", "eligibility"}:
        return "decision"
    field = next((field for field, known in FIELD_WORDS.items() if present & known), None)
    is_date_of_another = field not in ("start", "end") and present & {"date", "on"}
    return None if is_date_of_another else field
