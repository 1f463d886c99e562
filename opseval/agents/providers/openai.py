"""Chat Completions, which OpenAI and most local servers speak."""

import json
import secrets
from collections.abc import Sequence
from typing import Any

import openai

from opseval.agents.providers.base import Conversation, Ending, ModelTurn, ToolCall
from opseval.agents.service import trust
from opseval.completions.chat import text_of
from opseval.core.models import well_formed
from opseval.core.tokens import Tokens
from opseval.proxy.tools.base import ToolResult

ENDINGS: dict[str | None, Ending] = {"length": "cut", "content_filter": "refused"}
REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_details")  # which their servers demand back


class OpenAiChat(Conversation):
    """A conversation through OpenAI's SDK."""

    sdk_error = openai.APIError

    @staticmethod
    def connect(**options: Any) -> Any:
        return openai.AsyncOpenAI(**options, http_client=openai.DefaultAsyncHttpxClient(verify=trust()))

    def answer(self, outcomes: Sequence[tuple[ToolCall, ToolResult]]) -> None:
        self._messages += [
            {"role": "tool", "tool_call_id": call.id, "content": each.text} for call, each in outcomes
        ]

    def _image(self, url: str) -> Any:
        return {"type": "image_url", "image_url": {"url": url}}

    async def _turn(self) -> ModelTurn:
        functions = [
            {"name": each.name, "description": each.description, "parameters": each.schema}
            for each in self._tools
        ]
        system = [{"role": "system", "content": self._system}] if self._system else []
        reply = await self._client.chat.completions.create(
            model=self._settings.model,
            messages=system + self._messages,
            tools=[{"type": "function", "function": each} for each in functions] or openai.omit,
            extra_body=self._settings.options,
        )
        if used := reply.usage:
            details = dict(used.prompt_tokens_details or {})
            tokens = Tokens.of_total(used.prompt_tokens or 0, details, used.completion_tokens)
            self._spending.add(tokens, self._settings.prices)
        message = reply.choices[0].message
        text = well_formed(text_of(message.content) or message.refusal or "")
        ending = "refused" if message.refusal else ENDINGS.get(reply.choices[0].finish_reason)
        if ending:
            return ModelTurn(text, ending=ending)
        turn = ModelTurn(text, tuple(map(_tool_call, message.tool_calls or ())))
        # Some servers want their own additions back, such as a signature of the model's reasoning.
        calls = [
            (given.model_extra or {}) | {"id": call.id, "type": "function", "function": function_of(call)}
            for given, call in zip(message.tool_calls or (), turn.calls, strict=True)
        ]
        reasoning = {
            key: each for key, each in (message.model_extra or {}).items() if key in REASONING_KEYS and each
        }
        self._messages.append(
            {"role": "assistant", "content": turn.text} | reasoning | ({"tool_calls": calls} if calls else {})
        )
        return turn


def _tool_call(given: Any) -> ToolCall:
    arguments = given.function.arguments or ""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return ToolCall(given.id or secrets.token_hex(8), well_formed(given.function.name), well_formed(text))


def function_of(call: ToolCall) -> dict[str, str]:
    """Returns a call's name and arguments for the history, with `{}` in place of broken arguments."""
    try:
        json.loads(call.arguments)
    except (ValueError, RecursionError):
        # A server may refuse a history that has them, and the model's slip would look like an outage.
        return {"name": call.name, "arguments": "{}"}
    return {"name": call.name, "arguments": call.arguments}


CONVERSATION_TYPE = OpenAiChat
