"""What each field of an ADT message means."""

import re
from collections.abc import Iterator

from opseval.history.events import Sent
from opseval.systems.fields import SentField

# These have only the message's kind and time, the sender's own ids, and what the interface checks itself.
CLERICAL_SEGMENTS = ("MSH", "EVN", "MRG")
CLERICAL_FIELDS = ("PID-1", "PID-3", "PV1-1", "PV1-2")


def fields_in(sent: Sent) -> Iterator[SentField]:
    message = sent.body.strip().removeprefix("\ufeff")
    if not message.startswith("MSH") or len(message) < len("MSH|^~\\&"):
        yield SentField("message", message)
        return
    separator, escape = message[3], re.escape(message[6])
    for line in re.split(r"[\r\n]+", message):
        segment, *fields = line.split(separator)
        if not fields:
            yield SentField("message", line)
        for place, text in enumerate(fields, 2 if segment == "MSH" else 1):
            name = f"{segment}-{place}"
            is_clerical = segment in CLERICAL_SEGMENTS or name in CLERICAL_FIELDS
            yield SentField(
                name, re.sub(rf"{escape}\w{escape}", " ", text), "token" if is_clerical else "text"
            )
