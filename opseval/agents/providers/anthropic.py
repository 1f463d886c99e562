"""Anthropic's Messages API."""

import json
from collections.abc import Sequence
from typing import Any

import anthropic

from opseval.agents.providers.base import ContextFull, Conversation, Ending, ModelTurn, ToolCall
from opseval.agents.service import trust
from opseval.completions import MESSAGES
from opseval.core.models import well_formed
from opseval.proxy.tools.base import ToolResult

REPLY_TOKENS = 8192  # the API demands a figure, which `options` can replace
ENDINGS: dict[str | None, Ending] = {"max_tokens": "cut", "refusal": "refused"}


class AnthropicChat(Conversation):
    """A conversation through Anthropic's SDK."""

    sdk_error = anthropic.APIError

    @staticmethod
    def connect(**options: Any) -> Any:
        return anthropic.AsyncAnthropic(
            **options, http_client=anthropic.DefaultAsyncHttpxClient(verify=trust())
        )

    def answer(self, outcomes: Sequence[tuple[ToolCall, ToolResult]]) -> None:
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": each.text, "is_error": each.failed}
            for call, each in outcomes
        ]
        self._messages.append({"role": "user", "content": results})

    def _image(self, url: str) -> Any:
        return {"type": "image", "source": {"type": "url", "url": url}}

    async def _turn(self) -> ModelTurn:
        tools = [
            {"name": each.name, "description": each.description, "input_schema": each.schema}
            for each in self._tools
        ]
        reply = await self._client.messages.create(
            model=self._settings.model,
            max_tokens=REPLY_TOKENS,
            system=self._system or anthropic.omit,
            messages=self._messages,
            tools=tools or anthropic.omit,
            extra_body=self._settings.options,
        )
        self._spending.add(MESSAGES.tokens(dict(reply.usage)), self._settings.prices)
        if reply.stop_reason == "model_context_window_exceeded":
            raise ContextFull("the reply reached the end of the context window")
        text = well_formed("".join(each.text for each in reply.content if each.type == "text"))
        if reply.stop_reason in ENDINGS:
            return ModelTurn(text, ending=ENDINGS[reply.stop_reason])
        if reply.content:  # it refuses a history with an empty message
            self._messages.append({"role": "assistant", "content": reply.content})
        calls = (each for each in reply.content if each.type == "tool_use")
        return ModelTurn(text, tuple(ToolCall(each.id, each.name, json.dumps(each.input)) for each in calls))


CONVERSATION_TYPE = AnthropicChat
