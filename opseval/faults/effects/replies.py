"""Effects that answer in a system's place, or change the form of its answer."""

import math
import time
from dataclasses import replace
from email.utils import formatdate
from http import HTTPStatus
from typing import Annotated, Any

from pydantic import Field, JsonValue, StringConstraints, field_validator

from opseval.core.http import Reply
from opseval.core.registry import registry
from opseval.core.values import EVERY_TYPE
from opseval.faults.effects.base import BEFORE, Effect, EffectContext, EffectResult, ReshapingEffect

Status = Annotated[int, Field(ge=200, le=599)]
ErrorStatus = Annotated[int, Field(ge=400, le=599)]
HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$", to_lower=True)]
FRAMING_HEADERS = ("content-length", "transfer-encoding")


class CannedReply(Effect):
    """Any answer in place of the system's. With no `body`, an error is in the system's own format."""

    status: Status = 500
    headers: dict[HeaderName, str] = Field(default_factory=dict)
    body: JsonValue = Field(None, description="Text is sent as it is, and anything else as JSON.")
    message: str | None = Field(None, description="What an error with no `body` says.")

    @field_validator("headers")
    @classmethod
    def _leaves_framing_alone(cls, headers: dict[str, str]) -> Any:
        if any(name in headers for name in FRAMING_HEADERS):
            raise ValueError(
                f"opseval sets {' and '.join(FRAMING_HEADERS)} itself; for a cut body, use `truncate`"
            )
        return headers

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
    """A real reply with the status `if_status` gets another `status`, or loses its body."""

    on_refusals = True
    if_status: Status
    status: Status | None = None
    empty: bool = False

    def act(self, context: EffectContext) -> EffectResult | None:
        if context.reply.status != self.if_status:
            return None
        reply = replace(context.reply, status=self.status or self.if_status)
        if self.empty:
            reply = replace(reply, body=b"", data=None, stream=None)
            reply = reply.with_headers({"content-type": "text/html"})
        return EffectResult(reply, bars="nothing")


def _phrase(status: int) -> str:
    return next((f"{each.phrase}." for each in HTTPStatus if each == status), "The request failed.")
