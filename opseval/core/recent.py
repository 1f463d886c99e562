"""A mapping that forgets its oldest keys, for what `opseval proxy` must remember of endless traffic."""

from collections.abc import MutableMapping
from typing import Any

from cachetools import LRUCache

MAX_REMEMBERED = 10_000  # twice the requests that a trial may send


def recent() -> MutableMapping[Any, Any]:
    """Returns an empty mapping that keeps only the keys that were used last."""
    return LRUCache(MAX_REMEMBERED)
