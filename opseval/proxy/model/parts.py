"""Splits a request to a model into the parts by which it is stored and recognised."""

import hashlib
import re
from typing import Any

from pydantic_core import to_json

from opseval.completions import api_of
from opseval.core.http import Request, parse_json
from opseval.core.models import digest
from opseval.core.secrets import Secrets

# These say how a reply is to come, or who asks, and change nothing in it.
NOT_COMPARED = ("stream", "stream_options", "metadata", "user", "safety_identifier", "prompt_cache_key")
# What differs between two runs of one trial. One pattern for all would take several times as long.
PASSING = (
    re.compile(r"opseval-[\w/]+"),  # the trial's folder
    re.compile(r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun), \d\d \w{3} \d{4} \d\d:\d\d:\d\d"),  # a time in a header
    re.compile(r"20\d\d-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"),  # a date or a time
)
LONG_WORD = re.compile(r"(?<![\w-])[\w-]{32,}")
RANDOM = re.compile(
    r"[\w-]{120,}"  # a part of a key
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32,}"  # a UUID
)


class PartReader:
    """Reads one trial's requests. Each repeats the conversation so far, so it keeps each part's digest."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._digests: dict[bytes, str] = {}  # by the hash of each part, which may be long

    def digest_of(self, part: Any) -> str:
        text = to_json(part)
        key = hashlib.sha256(text).digest()
        if key not in self._digests:
            self._digests[key] = digest(comparable(self._secrets.redact(text.decode())))[:12]
        return self._digests[key]


def comparable(text: str) -> str:
    """Returns a text without its times and its random ids."""
    for pattern in PASSING:
        text = pattern.sub("…", text)
    return LONG_WORD.sub(lambda word: RANDOM.sub("…", word[0]), text)


def parts_of(request: Request) -> dict[str, Any]:
    """Returns a request's path, each of its settings, and each of its messages, by its place."""
    parts: dict[str, Any] = {"path": f"{request.method} {request.path}"}
    body = json_in(request)
    if body is None:
        # A form has a new boundary each time.
        return parts | ({"body": f"{len(request.body)} bytes"} if request.body else {})
    api = api_of(request)
    for key, value in body.items():
        if api and key == api.conversation_key and isinstance(value, list):
            parts |= {f"{key}[{index}]": each for index, each in enumerate(value)}
        elif key not in NOT_COMPARED:
            parts[key] = value
    return parts


def json_in(request: Request) -> dict[str, Any] | None:
    try:
        body = parse_json(request.body)
    except ValueError:
        return None
    return body if isinstance(body, dict) else None
