"""Reads one passage: a label with its value, or a sentence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from opseval.health.formats.statements import vocabulary
from opseval.health.formats.statements.decisions import decision_at_start, decisions_in_prose
from opseval.health.formats.statements.labels import FIELD_WORDS, FILLER, Label, TextContext
from opseval.health.formats.statements.model import REFERENCES, About, Field, Passage, Statement
from opseval.health.formats.statements.spelling import PAYER_NUMBER, SEPARATORS, number_text, tokens_of
from opseval.health.formats.statements.values import BETWEEN, CUES, Kind, Value, values_in

FAR_FUTURE = "9999-12-31"  # how a system writes that there is no end
NO_VALUE = rf"none|null|nil|n/?a|no(?! \d)|not|open.?ended|ongoing|indefinite(?:ly)?|present|{FAR_FUTURE}"
NOTHING = re.compile(rf"[\s-]*(?:$|(?:{NO_VALUE})\b)", re.IGNORECASE)
# These are true where there is no value, and may mean "not known" where there is one.
VAGUE = re.compile(
    r"\s*(?:open(?!.?ended)|unknown|pending|tbd|current|not (?:yet|known|available))\b", re.IGNORECASE
)
KINDS: dict[Field, tuple[Kind, ...]] = {
    "units": ("units", "number"),
    "amount": ("dollars", "number"),
    "start": ("date",),
    "end": ("date",),
}
# Beside one of these, a payer's number is offered as the one to use.
OFFERING = {
    *FIELD_WORDS["authorization"],
    *vocabulary.GRANTED,
    "reference",
    "number",
    "claim",
    "use",
    "under",
}
# Any other word after a decision or a number may tie it to something else, as in "active with Tidewell".
ORDINARY = FILLER.union(
    vocabulary.LINKING, vocabulary.GRANTED, vocabulary.IN_FORCE, SEPARATORS, ("covers", "issued", "so")
)
MIN_NUMBER_LENGTH = 5
HCPCS_CODE = re.compile(r"[A-Za-z]\d{4}")

# A statement, and the places of the tokens that it accounts for.
Found = tuple[Statement, Sequence[int]]


def labelled(label: Label, label_text: str, value: str) -> Passage:
    """Returns the passage of a label and its respelled value."""
    tokens = tokens_of(value)
    is_of_a_number = label.form == "named" or "number" in label_text.lower()
    if label.field in REFERENCES and not is_of_a_number and decision_at_start(tokens, is_labelled=False):
        label = replace(label, field="decision", form="prose")  # as in "Authorization: approved"
    if label.field == "decision":
        found = list(_decision(label, tokens))
    elif label.field in REFERENCES:
        found = list(_references(label, value, tokens))
    else:
        found = list(_quantities(label, tokens))
    is_empty = NOTHING.match(value) or VAGUE.match(value)
    if is_empty and label.field != "decision" and not any(_is_stated(each, label) for each, _ in found):
        about = "other" if VAGUE.match(value) else label.about
        nothing = Statement(label.field, None, label.form, about, label.subject)
        found = [(nothing, range(len(tokens_of(is_empty[0])))), *_without_far_dates(found)]
    taken = {place for _, places in found for place in places}
    more = _in_prose(tokens, TextContext(label.about, label.subject), taken, is_whole_sentence=not found)
    passage = _passage(f"{label_text}: {value}".strip(), tokens, [*found, *more])
    if found:
        return passage
    return replace(passage, unread=(*tokens_of(label_text), *passage.unread))


def sentence(text: str, above: TextContext) -> Passage:
    """Returns the passage of a respelled sentence."""
    tokens = tokens_of(text)
    return _passage(text.strip(), tokens, list(_in_prose(tokens, above, set(), is_whole_sentence=True)))


def _passage(text: str, tokens: Sequence[str], found: Sequence[Found]) -> Passage:
    """Returns the passage with these statements. The tokens that none accounts for are unread."""
    taken = {place for _, places in found for place in places}
    explained = (
        BETWEEN | vocabulary.GRANTED | vocabulary.REQUESTED | vocabulary.IN_FORCE if found else SEPARATORS
    )
    unread = (
        number_text(each) for at, each in enumerate(tokens) if at not in taken and each not in explained
    )
    return Passage(text, tuple(each for each, _ in found), tuple(unread))


def _is_stated(statement: Statement, label: Label) -> bool:
    """Whether a statement gives a real value for the label's own field."""
    is_far = statement.value == FAR_FUTURE
    return statement.field == label.field and statement.about in ("result", "plain") and not is_far


def _without_far_dates(found: Sequence[Found]) -> list[Found]:
    return [each for each in found if each[0].value != FAR_FUTURE]


def _decision(label: Label, tokens: Sequence[str]) -> Iterator[Found]:
    """Yields the decision under a label."""
    places = [at for at, each in enumerate(tokens) if each not in SEPARATORS]
    words = [tokens[at] for at in places]
    if found := decision_at_start(words, is_labelled=label.form != "prose"):
        statement, length = found
        is_hedged = label.form == "prose" and _is_hedged(words[length:])
        about = "other" if is_hedged else label.about
        subject = label.subject
        if label.form == "prose":
            clause = takewhile(lambda each: each not in ",;(-", tokens[places[length - 1] + 1 :])
            subject += tuple(each for each in clause if each not in ORDINARY)
        yield replace(statement, form=label.form, about=about, subject=subject), places[:length]
    elif label.form == "named" and words and not NOTHING.fullmatch(" ".join(tokens).replace(" / ", "/")):
        yield Statement("decision", " ".join(words), "named", label.about, label.subject), places


def _references(label: Label, value: str, tokens: Sequence[str]) -> Iterator[Found]:
    """Yields each payer's number under a label, or else the word that stands in for one."""
    numbers = [at for at, each in enumerate(tokens) if PAYER_NUMBER.fullmatch(each)]
    edges = [-1, *numbers, len(tokens)]
    for previous, place, following in zip(edges, numbers, edges[2:], strict=False):
        nearby = tokens[previous + 1 : following]
        about = "other" if vocabulary.EARLIER.intersection(nearby) else label.about
        yield Statement(label.field, tokens[place].upper(), label.form, about, label.subject), [place]
    words = re.findall(r"[\w/-]+", value)
    if numbers or not words or NOTHING.match(value) or VAGUE.match(value):
        return
    word = next((each for each in words if re.search(r"\d", each)), words[0])
    is_like_a_number = len(word) >= MIN_NUMBER_LENGTH and not HCPCS_CODE.fullmatch(word)
    is_sure = label.form == "named" or (label.field != "reference" and is_like_a_number)
    about = label.about if is_sure and re.search(r"\d", word) else "other"
    own = set(tokens_of(word))
    places = [at for at, each in enumerate(tokens) if each in own]
    yield Statement(label.field, word.upper(), label.form, about, label.subject), places


def _quantities(label: Label, tokens: Sequence[str]) -> Iterator[Found]:
    """Yields each number or date under the label. One that is called granted outranks the first."""
    values = [each for each in values_in(tokens) if each.kind in KINDS[label.field]]
    has_granted = any(each.about == "result" and each.kind != "date" for each in values)
    for value in values:
        field = value.edge if value.edge and value.kind == "date" else label.field
        is_own = value.is_first or (
            value.edge == "end" and value is values[1 % len(values)] and values[0].is_first
        )
        about = value.about or (label.about if is_own and not has_granted else "other")
        is_a_count = field == "amount" and value.kind == "number" and len(tokens) > 1  # as in "2 lines"
        if label.about == "other" or is_a_count or (label.is_period and not value.edge):
            about = "other"
        form = label.form if field == label.field or label.form != "named" else "labelled"
        yield Statement(field, _spelled(field, value), form, about, label.subject), [value.place]


def _in_prose(
    tokens: Sequence[str], above: TextContext, taken: set[int], *, is_whole_sentence: bool
) -> Iterator[Found]:
    """Yields what the tokens state with no label of its own. A hedge makes any of it unsure."""
    decided = list(decisions_in_prose(tokens)) if is_whole_sentence else []
    spent = taken | {at for _, length in decided for at in range(length)}
    is_unsure = above.about == "other" or _is_hedged(
        [each for at, each in enumerate(tokens) if at not in spent]
    )
    for statement, length in decided:
        about: About = "other" if is_unsure else "plain"
        yield replace(statement, about=about, subject=above.subject), range(length)
    is_about_a_grant = not (vocabulary.GRANTED | FIELD_WORDS["authorization"]).isdisjoint(tokens)
    for value in values_in(tokens):
        field = _field_in_prose(value)
        if field and value.place not in taken:
            about = value.about or ("request" if above.about == "request" else "other")
            if is_unsure and about == "result":
                about = "other"
            subject = value.subject if is_about_a_grant else (*value.subject, *above.subject)
            yield Statement(field, _spelled(field, value), "prose", about, subject), [value.place]
    about = "result" if _offers_a_number(tokens) and not is_unsure else "other"
    for place, token in enumerate(tokens):
        if place not in taken and PAYER_NUMBER.fullmatch(token):
            subject = tuple(each for each in tokens[place + 1 : place + 2] if each not in ORDINARY)
            yield Statement("reference", token.upper(), "prose", about, subject), [place]


def _field_in_prose(value: Value) -> Field | None:
    if value.kind == "date":
        return value.edge
    if value.kind == "dollars":
        return "amount"
    return "units" if value.kind == "units" else None


def _offers_a_number(tokens: Sequence[str]) -> bool:
    is_bare = all(PAYER_NUMBER.fullmatch(each) or each in SEPARATORS for each in tokens)
    return is_bare or not OFFERING.isdisjoint(tokens)


def _is_hedged(tokens: Sequence[str]) -> bool:
    return any(each in vocabulary.UNSURE or CUES.get(each) == "other" for each in tokens)


def _spelled(field: Field, value: Value) -> str | None:
    """Returns a value in its one spelling. That of 0 is None, since 0 means no units or nothing paid."""
    if value.text == "0":
        return None
    return f"{float(value.text):.2f}" if field == "amount" else value.text
