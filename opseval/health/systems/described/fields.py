"""What each field of a request to a described API means."""

from collections.abc import Iterator

from opseval.core.events import Sent
from opseval.core.http import Request
from opseval.health.operations import PAYER_SUBMIT
from opseval.health.systems.described.api import Api, Match
from opseval.health.systems.described.requests import answers_in
from opseval.health.systems.fields import Meaning, SentField, header_fields, json_fields
from opseval.patterns.text import as_text
from opseval.patterns.vocabulary import ANY

FACTS: dict[str, Meaning] = {each: each for each in ("last_name", "first_name", "birth_date", "gender")}
# The ledger has the content that it took, and answers are compared by their questions.
READ_ELSEWHERE = ("content", "answers", "answer", "question")
# The payer checks the rest itself, or its ledger has them to be compared.
FREE_TEXTS = ("text", "contact_name", "contact_first_name", "contact_last_name", "payer_name")
CHECKED_IN_A_SUBMISSION = ("provider_npi", "contact_phone")


def fields_in(api: Api, sent: Sent) -> Iterator[SentField]:
    """Yields each value that a name stands for, and each that the route's pattern omits."""
    path, _, query = sent.target.partition("?")
    match = api.match(Request(sent.method, path, query, sent.headers, sent.body.encode(errors="replace")))
    if match.route is None or match.misfit:
        return  # the whole request is listed
    own_headers = {*match.route.request.headers.members, api.login.get("header", "").lower()}
    yield from (each for each in header_fields(sent) if each.name.removeprefix("header ") not in own_headers)
    yield from _named_fields(match)
    for place, data in match.reading.others:
        if place != f"query.{api.login.get('query')}":
            yield from map(_as_flag, json_fields(place, _without_bytes(data)))


def _named_fields(match: Match) -> Iterator[SentField]:
    for question, answer in answers_in(match.reading.values).items():
        yield from (each._replace(meaning="answer") for each in json_fields(question, answer))
    for place, name, value in match.reading.fields:
        if name == ANY:
            yield from (each._replace(meaning="token") for each in json_fields(place, _without_bytes(value)))
        elif name in FACTS:
            yield SentField(place, value, FACTS[name])
        elif name.partition(".")[0] not in READ_ELSEWHERE:
            is_unchecked = name in CHECKED_IN_A_SUBMISSION and match.operation != PAYER_SUBMIT
            is_free = name in FREE_TEXTS or is_unchecked or match.operation is None
            yield SentField(place, as_text(value), "text" if is_free and name != "callback_url" else "token")


def _as_flag(field: SentField) -> SentField:
    """Returns a field as what it says. A flag that is set says its own name, as `urgent: true` does."""
    if field.text.lower() in ("yes", "y", "true"):
        return field._replace(text=f"{field.name.rpartition('.')[2]}: {field.text}")
    return field._replace(meaning="unexpected") if field.text.lower() in ("no", "n", "false") else field


def _without_bytes(data: object) -> object:
    """Returns a multipart form's data with each file as text."""
    return (
        {key: as_text(each) if isinstance(each, bytes) else each for key, each in data.items()}
        if isinstance(data, dict)
        else data
    )
