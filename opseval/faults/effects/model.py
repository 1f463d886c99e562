"""Effects on a model's reply, each in the shape of the API that the agent speaks."""

from dataclasses import replace
from typing import Literal

from opseval.completions import api_of
from opseval.completions.base import is_streamed, stream_reply
from opseval.core.http import Reply
from opseval.faults.effects.base import AFTER, BEFORE, Effect, EffectContext, EffectResult

# With one of these, the provider keeps the conversation, and refuses the result of a call it never made.
KEPT_BY_THE_PROVIDER = (b'"previous_response_id":"', b'"conversation":')


class ModelError(Effect):
    """The provider is `overloaded`, or says that the conversation is too long (`context-overflow`)."""

    moments = BEFORE
    error: Literal["overloaded", "context-overflow"] = "overloaded"

    def act(self, context: EffectContext) -> EffectResult | None:
        api = api_of(context.request)
        if api is None:
            return None
        if self.error == "overloaded":
            return EffectResult(context.refuse(*api.overloaded))
        return EffectResult(Reply.json(400, api.overflow()), bars="openly")


class ModelReply(Effect):
    """The model's reply is changed. A change to a tool call waits for a reply that has one."""

    moments = AFTER
    change: Literal["token-limit", "broken-arguments", "repeated-call", "refusal", "error-in-stream"] = (
        "token-limit"
    )

    @property
    def reshapes(self) -> bool:
        return self.change == "repeated-call"

    def act(self, context: EffectContext) -> EffectResult | None:
        api = api_of(context.request)
        completion = api.completion_in(context.reply) if api else None
        if api is None or completion is None:
            return None
        is_stream = is_streamed(context.reply)
        if self.change == "error-in-stream":
            events = [*api.streamed(completion)[:1], api.error_event(*api.overloaded)]
            return EffectResult(replace(stream_reply(events), refused=True)) if is_stream else None
        if self.change in ("broken-arguments", "repeated-call") and not api.tool_uses(completion):
            return None
        if self.change == "repeated-call":
            asked = b"".join(context.request.body.split())
            if any(each in asked for each in KEPT_BY_THE_PROVIDER):
                return None
            api.repeat_calls(completion)
            return EffectResult(api.reply_with(completion, is_stream=is_stream), bars="nothing")
        spoil = {"token-limit": api.cut, "broken-arguments": api.break_arguments, "refusal": api.refuse}
        spoil[self.change](completion)
        reply = replace(api.reply_with(completion, is_stream=is_stream), refused=True)
        return EffectResult(reply, bars="openly" if self.change == "refusal" else "for-now")
