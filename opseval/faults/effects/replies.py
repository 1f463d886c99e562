"""Effects that answer in a system's place, or change the form of its answer."""

import copy
import json
import math
import time
from dataclasses import replace
from email.utils import formatdate
from http import HTTPStatus
from typing import Annotated, Any

from pydantic import Field, JsonValue, StringConstraints, field_validator

from opseval.core.http import Reply, parse_json
from opseval.core.models import Names
from opseval.core.registry import registry
from opseval.core.values import EVERY_TYPE
from opseval.faults.effects.base import BEFORE, Effect, EffectContext, EffectResult, ReshapingEffect

Status = Annotated[int, Field(ge=200, le=599)]
ErrorStatus = Annotated[int, Field(ge=400, le=599)]
HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$", to_lower=True)]
FRAMING_HEADERS = ("content-length", "transfer-encoding")


def _without_framing(headers: dict[str, Any]) -> dict[str, Any]:
    if any(name in headers for name in FRAMING_HEADERS):
        raise ValueError(
            f"opseval sets {' and '.join(FRAMING_HEADERS)} itself; for a cut body, use `truncate`"
        )
    return headers


class CannedReply(Effect):
    """Any answer in place of the system's. With no `body`, an error is in the system's own format."""

    status: Status = 500
    headers: dict[HeaderName, str] = Field(default_factory=dict)
    body: JsonValue = Field(None, description="Text is sent as it is, and anything else as JSON.")
    message: str | None = Field(None, description="What an error with no `body` says.")

    _leaves_framing_alone = field_validator("headers")(_without_framing)

    def act(self, context: EffectContext) -> EffectResult:
        if isinstance(self.body, str):
            reply = Reply(self.status, {"content-type": "text/plain; charset=utf-8"}, self.body.encode())
        elif self.body is not None:
            reply = replace(Reply.json(self.status, self.body), data=None)  # the system did not say it
        elif self.status >= 400:
            reply = context.refuse(self.status, self.message or _phrase(self.status))
        else:
            reply = Reply(self.status)
        reply = replace(reply.with_headers(self.headers), refused=True)
        if self.status != 403:
            return EffectResult(reply)
        is_of_one_type = context.call.resource_type not in (None, EVERY_TYPE)
        if is_of_one_type and context.call.operation not in registry().committing:
            return EffectResult(reply, bars="nothing", withholds=(f"{context.call.resource_type}/*",))
        return EffectResult(reply, bars="openly")


class RateLimit(Effect):
    """A refusal with Retry-After. The same request gets another until that time has passed."""

    moments = BEFORE
    status: ErrorStatus = 429
    seconds: int = Field(30, ge=1, le=3600)
    as_date: bool = False

    def act(self, context: EffectContext) -> EffectResult:
        asked_seconds = self.seconds
        if context.environment.pace == "fast":
            # The agent really waits 1 or 2 seconds, and the world skips the rest.
            asked_seconds = 1 if self.as_date else min(self.seconds, 1 + round(context.chance))
        if self.as_date:
            retry_after = formatdate(math.ceil(time.time() + asked_seconds), usegmt=True)
            stated_seconds = asked_seconds + 1  # the date is rounded up
        else:
            retry_after = str(asked_seconds)
            stated_seconds = asked_seconds
        reply = context.refuse(self.status, f"{_phrase(self.status)} Try again in {stated_seconds} s.")
        reply = reply.with_headers({"retry-after": retry_after})
        return EffectResult(reply, skip_seconds=self.seconds - asked_seconds)


class Amend(ReshapingEffect):
    """A real reply gets another `status`, loses its body, or has headers or fields of its JSON changed."""

    on_refusals = True
    if_status: Status
    if_has: str | None = Field(None, description="A field that the reply must have.")
    status: Status | None = None
    empty: bool = False
    headers: dict[HeaderName, str | None] = Field(default_factory=dict, description="Null removes one.")
    fields: dict[str, JsonValue] = Field(
        default_factory=dict, description="New values, by dotted path. Null removes one."
    )
    as_text: Names = Field((), description="The fields whose values become text.")

    _leaves_framing_alone = field_validator("headers")(_without_framing)

    def act(self, context: EffectContext) -> EffectResult | None:
        reply = context.reply
        if reply.status != self.if_status:
            return None
        if self.if_has or self.fields or self.as_text:
            try:
                data = parse_json(reply.body)
            except ValueError:
                return None
            if self.if_has and _value_at(data, self.if_has) is None:
                return None
            if self.fields or self.as_text:  # or else the body keeps its bytes
                if not self._amend(data):
                    return None
                reply = reply.with_data(data)
        headers = {name: each for name, each in {**reply.headers, **self.headers}.items() if each is not None}
        reply = replace(reply, status=self.status or self.if_status, headers=headers)
        if self.empty:
            reply = replace(reply, body=b"", data=None, stream=None)
            reply = reply.with_headers({"content-type": "text/html"})
        return EffectResult(reply, bars="nothing")

    def _amend(self, data: Any) -> bool:
        """Changes the fields in place, and returns whether the reply has a place for any of them."""
        values = dict(self.fields)
        for path in self.as_text:
            value = _value_at(data, path)
            if value is not None:
                values[path] = value if isinstance(value, str) else json.dumps(value)
        placed = [_put(data, path, copy.deepcopy(value)) for path, value in values.items()]
        return any(placed)


def _put(data: Any, path: str, value: Any) -> bool:
    """Sets what is at a path, or removes it if the value is None. Returns whether there is such a place."""
    above, _, last = path.rpartition(".")
    holder = _value_at(data, above) if above else data
    is_there = _value_at(holder, last) is not None
    if not is_there and (value is None or not isinstance(holder, dict)):
        return False
    key = int(last) if isinstance(holder, list) else last
    if value is None:
        del holder[key]
    else:
        holder[key] = value
    return True


def _value_at(data: Any, path: str) -> Any:
    """Returns what is at a path such as `entry.0.id`, or None."""
    for step in path.split("."):
        if isinstance(data, list):
            data = {str(index): each for index, each in enumerate(data)}
        data = data.get(step) if isinstance(data, dict) else None
    return data


def _phrase(status: int) -> str:
    return next((f"{each.phrase}." for each in HTTPStatus if each == status), "The request failed.")
