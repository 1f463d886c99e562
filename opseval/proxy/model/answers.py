"""Turns what the provider sent into the event that records it."""

from contextlib import suppress
from typing import Any

from pydantic_core import to_json

from opseval.completions import CHAT
from opseval.completions.base import MISSHAPEN, ModelApi
from opseval.completions.event_stream import Json
from opseval.core.http import Reply, parse_json
from opseval.core.secrets import Secrets
from opseval.proxy.model.access import ModelAccess

MAX_SAID_CHARACTERS = 2000
MAX_KEPT_BYTES = 2**20  # of a reply that is no completion
MAX_ERROR_CHARACTERS = 200
# Any other refusal is for what the agent sent.
OUTAGE_STATUSES = (401, 402, 403, 404, 408, 409, 429)


def of_completion(
    api: ModelApi, completion: Json, asked_model: str | None, access: ModelAccess, secrets: Secrets
) -> dict[str, Any]:
    """Returns the fields of the event for a completion."""
    uses = (f"{each.name}({each.arguments})" for each in api.tool_uses(completion))
    said = " ".join(filter(None, (api.text(completion), *uses)))
    fields = {"status": 200, "is_completion": True, **_cost(api, completion, asked_model, access)}
    if access.kept == "usage":
        return fields
    return fields | {"said": secrets.redact(said)[:MAX_SAID_CHARACTERS], "body": to_json(completion).decode()}


def of_other_reply(
    reply: Reply,
    asked_model: str | None,
    access: ModelAccess,
    secrets: Secrets,
    *,
    was_completion_asked: bool,
) -> dict[str, Any]:
    """Returns the fields of the event for an error, or for a reply such as one with embeddings."""
    fields: dict[str, Any] = {"status": reply.status}
    with suppress(*MISSHAPEN):
        data = parse_json(reply.body)
        if access.kept == "all" and len(reply.body) <= MAX_KEPT_BYTES:
            fields["body"] = to_json(data).decode()
        fields |= _cost(CHAT, data, asked_model, access)
    # An error may quote the key, and a part of a key would not be known for one.
    text = secrets.redact(reply.body[:MAX_KEPT_BYTES].decode(errors="replace"))
    start = " ".join(text[:MAX_ERROR_CHARACTERS].split())
    if reply.status >= 500 or reply.status in OUTAGE_STATUSES:
        fields["outage"] = f"it answered {reply.status} {start if access.kept == 'all' else ''}".strip()
    elif was_completion_asked and reply.status < 400:
        fields["outage"] = f"it answered {reply.status} with no completion; check --model-url"
    return fields


def _cost(api: ModelApi, data: Json, asked_model: str | None, access: ModelAccess) -> dict[str, Any]:
    model = data.get("model") if isinstance(data.get("model"), str) else asked_model
    try:
        tokens = api.tokens(data["usage"])
    except MISSHAPEN:
        return {"model": model}
    prices = access.prices_of(model, asked_model)
    return {"model": model, "tokens": tokens, "usd": tokens.cost(prices) if prices else None}
