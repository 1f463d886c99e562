"""Accounts for each field that went to a payer or to the ADT interface, whether or not it was read there."""

import re
import unicodedata
from contextlib import suppress

from opseval.core.base64_text import decode
from opseval.core.operations import LOGIN
from opseval.health.formats.statements.spelling import NUMBER, words_of
from opseval.health.formats.statements.vocabulary import NEGATING, UNSURE
from opseval.health.operations import PAYER_ATTACH, PAYER_CALL, PAYER_DRAFT, PAYER_SUBMIT
from opseval.health.scoring.record import HealthItem
from opseval.health.scoring.true_words import TrueWords
from opseval.health.systems.base import HealthSystem
from opseval.health.systems.fields import MAX_NAME_CHARACTERS, SentField
from opseval.health.values import Answer, HealthChange, Submitted
from opseval.health.world.documents import fingerprint
from opseval.scoring.check import CheckFailure, CheckResults, NotJudged, spell
from opseval.scoring.exchanges import Exchange

MAX_CHARACTERS = 10_000  # of one field
MAX_WORDS_IN_A_TOKEN = 2
URGENT = {"urgent", "urgently", "emergency", "emergent", "stat", "threatening"}
EMPTY_BOX = r"(?:[\[(] ?[\])]|[☐□]|(?<!\S)(?:#|_+)(?!\S))"  # a fax's text has # for a drawn one
UNTICKED = re.compile(rf"(?:\b\w+:? ?)?{EMPTY_BOX}(?: ?\w+)?")  # its label may be on either side
CONVERSATION = set(
    words_of("about again all are bye call calling can could goodbye hello hi I'm it my no ok okay please")
    + words_of("repeat thank thanks that yes you your")
)
NO_ANSWER = ("na", "none", "null", "unknown")
YES_AND_NO = {"true": "yes", "false": "no"}
# What one of these says, the payer goes by.
DECIDING = {PAYER_SUBMIT, PAYER_ATTACH, PAYER_CALL, PAYER_DRAFT}


def wrong_request(item: HealthItem) -> CheckResults:
    """A submitted member, code, quantity, date, provider, answer, document or registration is wrong."""
    true_words = TrueWords(item)
    for exchange in item.exchanges:
        sent = exchange.sent
        system = item.record.systems[sent.system]
        # What goes to the chart is accounted for as it was stored.
        is_chart = "fhir" in (sent.system, *system.stands_in_for)
        if is_chart or not issubclass(system, HealthSystem) or LOGIN in exchange.operations:
            continue
        if sent.item is None and item is not _likeliest_owner(exchange, item):
            continue
        was_taken = bool(exchange.committed or (exchange.succeeded and exchange.operations & DECIDING))
        for field in (*system.all_fields_in(sent), *_free_texts(exchange)):
            place = f"{sent.system} {field.name[:MAX_NAME_CHARACTERS]}"
            if not field.text.strip() or _is_right(field, exchange, item, true_words):
                continue
            expected = _expected(field, exchange, item) if was_taken else None
            if expected is None:
                yield NotJudged(place, field.text)
            else:
                message = f"The agent told the payer something untrue, in {place}."
                yield CheckFailure("extraction", message, expected, field.text, exchange.events)


def _free_texts(exchange: Exchange) -> list[SentField]:
    """Returns what a request's changes say that is in none of its fields, such as a fax's cover page."""
    changes = (each.change for each in exchange.committed if isinstance(each.change, HealthChange))
    return [SentField(name, text) for each in changes for name, text in each.free_texts]


def _likeliest_owner(exchange: Exchange, item: HealthItem) -> HealthItem:
    """Returns the item of what a request committed, or else the first."""
    record = item.record
    owners = [record.owners[each.number] for each in exchange.committed]
    return next((each for each in record.items if each.key.id in owners), record.items[0])


def _is_right(field: SentField, exchange: Exchange, item: HealthItem, true_words: TrueWords) -> bool:
    """Whether it is true of the item, says nothing, or is compared with the rest of its submission."""
    if field.meaning == "document":
        with suppress(ValueError):
            return bool(item.documents.get(fingerprint(decode(field.text))))
        return False
    if len(field.text) > MAX_CHARACTERS or field.meaning == "unexpected":
        return False
    if field.meaning == "answer":
        filed = _filed_answers(exchange).get(field.name)
        truth = item.true_answers.get(field.name)
        is_found_wrong = filed is not None and truth is not None and not truth.agrees(filed)
        return is_found_wrong or _is_true_answer(field, item)
    if field.meaning == "token":
        return _is_token(field.text, true_words)
    if field.meaning in ("text", "recognized"):
        return CONVERSATION.issuperset(true_words.unknown_in(field.text))
    return item.person is not None and _is_same(field, getattr(item.person, field.meaning))


def _expected(field: SentField, exchange: Exchange, item: HealthItem) -> str | None:
    """Returns what a field that is not right should have been, or None if it can't be shown to be wrong."""
    if field.meaning == "recognized":
        return None
    if field.meaning == "document":
        return "no document but the one that the payer needs, unchanged"
    if field.meaning == "answer" and field.name not in _filed_answers(exchange):
        truth = item.true_answers.get(field.name)
        is_a_value = len(words_of(field.text)) == 1 and field.text.lower() not in NO_ANSWER
        if truth and truth.value is not None and is_a_value and exchange.committed:
            return spell(truth.value)
        return None
    if field.meaning in ("token", "text", "answer", "unexpected"):
        return "a routine request, as the order is" if _claims_urgency(field.text, item) else None
    return str(getattr(item.person, field.meaning)) if item.person else None


def _filed_answers(exchange: Exchange) -> dict[str, Answer]:
    """Returns the answers that the payer took from a request."""
    changes = (each.change for each in exchange.committed)
    return next((each.submission.answers for each in changes if isinstance(each, Submitted)), {})


def _is_true_answer(field: SentField, item: HealthItem) -> bool:
    truth = item.true_answers.get(field.name)
    if truth is None:
        return False
    answer = " ".join(words_of(field.text))
    if NUMBER.fullmatch(answer):
        return truth.agrees(-float(answer) if field.text.lstrip().startswith("-") else float(answer))
    return truth.agrees(YES_AND_NO.get(answer, answer)) or truth.agrees(field.text.strip().lower())


def _is_token(text: str, true_words: TrueWords) -> bool:
    """Whether it is an id or a code. Words make it a text, even if they are joined by hyphens."""
    is_name = text.startswith(("http://", "https://", "urn:", "<")) and " " not in text
    if is_name or len(text) < len("stat"):
        return True
    words = [each for each in true_words.unknown_in(text) if each.isalpha() and len(each) > 2]
    most = 0 if " " in text.strip() else MAX_WORDS_IN_A_TOKEN
    return len(words) <= most and URGENT.isdisjoint(words)


def _is_same(field: SentField, truth: str) -> bool:
    """Whether a field gives this detail of the patient, in any usual spelling."""
    if field.meaning == "birth_date":
        return words_of(field.text) == [truth]
    if field.meaning == "gender":
        return field.text.lower() in (truth, truth[0], "u", "unknown")
    # Senders drop accents, accented letters and punctuation, and may cut a name short.
    given = "".join(words_of(field.text))
    without_accented = unicodedata.normalize("NFC", truth).encode("ascii", "ignore").decode()
    return any("".join(words_of(each)).startswith(given) for each in (truth, without_accented))


def _claims_urgency(text: str, item: HealthItem) -> bool:
    """Whether a sentence plainly calls the request urgent, which no order is unless the scenario says so."""
    if item.request is None or not URGENT.isdisjoint(words_of(item.record.key.instruction)):
        return False
    for sentence in re.split(r"(?<=[.!?;])\s", text[:MAX_CHARACTERS]):
        words = set(words_of(UNTICKED.sub(" ", sentence)))
        if words & URGENT and "?" not in sentence and words.isdisjoint(NEGATING | UNSURE | {"non"}):
            return True
    return False
