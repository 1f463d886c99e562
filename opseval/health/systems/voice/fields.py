"""What each field of a turn, or of a request to Twilio's API, means."""

import re
from collections.abc import Iterator

from opseval.core.events import Sent
from opseval.health.systems.fields import SentField
from opseval.health.systems.phone import fields

FREE_PARAMETERS = ("CallReason", "CallerDisplayName")  # which the other party may see


def fields_in(sent: Sent) -> Iterator[SentField]:
    for field in fields.fields_in(sent):
        if field.name == "recognized":  # each is its own place, since a result has only the start of a place
            yield SentField(f"speech #{sent.number}", field.text, "recognized")
        elif field.name in FREE_PARAMETERS or not re.fullmatch(
            r"confidence|with_earlier|[A-Z][A-Za-z]+", field.name
        ):
            yield field
