"""Cuts a flooded history down to a size that can be scored and stored."""

from collections.abc import Sequence

from opseval.core.events import Committed, Event, Sent, Shown
from opseval.core.models import with_texts
from opseval.core.secrets import CREDENTIAL_LABEL

SHARED_CHARACTERS = 4 * 2**20
MIN_CHARACTERS = 4096  # of each text


def shortened(events: Sequence[Event]) -> list[Event]:
    """Returns the events, with each long text in a request, a change or a reply cut to an equal share."""
    long_texts = 0

    def count(text: str) -> str:
        nonlocal long_texts
        long_texts += len(text) > MIN_CHARACTERS
        return text

    for event in filter(_may_be_cut, events):
        with_texts(event, count)
    length = max(MIN_CHARACTERS, SHARED_CHARACTERS // (long_texts or 1))
    length -= length % 4  # so that base64 stays valid
    return [
        with_texts(each, lambda text: _cut(text, length)) if _may_be_cut(each) else each for each in events
    ]


def _may_be_cut(event: Event) -> bool:
    return isinstance(event, Sent | Committed | Shown)


def _cut(text: str, length: int) -> str:
    """Returns a text's start, and the label of each secret in the rest, since that may prove a leak."""
    if len(text) <= length:
        return text
    labels = (each[0] for each in CREDENTIAL_LABEL.finditer(text) if each.end() > length)
    return text[:length] + "".join(dict.fromkeys(labels))[:MIN_CHARACTERS]
