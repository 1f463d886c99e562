"""What each field of an ADT message means."""

import re
from collections.abc import Iterator

from opseval.core.events import Sent
from opseval.health.systems.fields import Meaning, SentField

# These have only the message's kind and time, the sender's own ids, and what the interface checks itself.
CLERICAL_SEGMENTS = ("MSH", "EVN", "MRG")
CLERICAL_FIELDS = ("PID-1", "PID-3", "PV1-1", "PV1-2")
DETAILS = ("PID-2", "PID-5", "PID-7", "PID-8", "PID-11")  # those that a registration gives
EMERGENCY = ("PV1-2", "E")


def fields_in(sent: Sent) -> Iterator[SentField]:
    """Yields each field of the message. One that can't be read is a single field."""
    message = sent.body.strip().removeprefix("\ufeff")
    if not message.startswith("MSH") or len(message) < len("MSH|^~\\&"):
        yield SentField("message", message)
        return
    separator = message[3]
    escape = re.escape(message[6])
    for line in re.split(r"[\r\n]+", message):
        segment, *fields = line.split(separator)
        if not fields:
            yield SentField("message", line)
        for place, text in enumerate(fields, 2 if segment == "MSH" else 1):
            name = f"{segment}-{place}"
            text = re.sub(rf"{escape}\w{escape}", " ", text)
            if name == "PID-3":  # the interface reads one identifier
                identifiers = sorted(text.split(message[5]), key=lambda each: "MR" not in each)
                text = identifiers[0]
                yield from (SentField(name, each, "unexpected") for each in identifiers[1:])
            yield SentField(name, text, _meaning(name, text))


def _meaning(name: str, text: str) -> Meaning:
    if name in DETAILS:
        return "text"
    is_clerical = name.startswith(CLERICAL_SEGMENTS) or name in CLERICAL_FIELDS
    return "token" if is_clerical and (name, text) != EMERGENCY else "unexpected"
