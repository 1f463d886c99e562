"""What each field of a turn on the phone means."""

from collections.abc import Iterator

from opseval.core.events import Sent
from opseval.health.formats import speech
from opseval.health.systems.fields import SentField, body_fields, query_fields


def fields_in(sent: Sent) -> Iterator[SentField]:
    for field in (*query_fields(sent), *body_fields(sent)):
        if field.name == "text":
            yield SentField("say", speech.with_digits(field.text))
        elif field.name not in ("number", "keys"):  # which the line takes only as digits
            yield field
