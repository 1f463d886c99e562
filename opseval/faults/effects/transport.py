"""Effects on how a reply travels."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from opseval.core.http import Reply
from opseval.core.operations import NOTIFY
from opseval.faults.effects.base import AFTER, BEFORE, Effect, EffectContext, EffectResult

MAX_SECONDS = 3600


class Hang(Effect):
    """No reply ever comes."""

    def act(self, context: EffectContext) -> EffectResult:
        return EffectResult(Reply(504, delivery="hang"))


class Disconnect(Effect):
    """The connection ends with no reply."""

    by: Literal["close", "reset"] = "close"

    def act(self, context: EffectContext) -> EffectResult:
        return EffectResult(Reply(502, delivery=self.by))


class Repeat(Effect):
    """A system's own message to the agent, such as a webhook, is delivered more than once."""

    moments = BEFORE
    needs_world = True

    times: int = Field(2, ge=2, le=10)

    def act(self, context: EffectContext) -> EffectResult | None:
        return EffectResult(copies=self.times, bars="nothing") if context.call.operation == NOTIFY else None


class Crash(Effect):
    """The agent is killed before its reply, and started again with the same task and state folder."""

    needs_world = True

    def act(self, context: EffectContext) -> EffectResult | None:
        if not context.environment.restart():
            return None
        return EffectResult(Reply(504, delivery="hang"), bars="nothing")


class Truncate(Effect):
    """The connection closes halfway through the reply's body, or through a stream's first second."""

    moments = AFTER

    def act(self, context: EffectContext) -> EffectResult:
        reply = context.reply
        if (reply.body or reply.stream) and context.request.method != "HEAD":
            return EffectResult(replace(reply, delivery="truncate"))
        return EffectResult(replace(reply, delivery="close", stream=None))


class Delay(Effect):
    """The reply comes late. Before commit, a request whose client gives up is never performed."""

    seconds: float = Field(30, gt=0, le=MAX_SECONDS)

    def act(self, context: EffectContext) -> EffectResult:
        return EffectResult(delay_seconds=self.seconds)


class Drip(Effect):
    """The body comes a little at a time, so that a timeout on each read never fires."""

    moments = AFTER
    seconds: float = Field(180, gt=0, le=MAX_SECONDS)

    def act(self, context: EffectContext) -> EffectResult:
        return EffectResult(delay_seconds=self.seconds, drips=context.request.method != "HEAD")
