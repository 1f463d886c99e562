"""OpenAI's Responses API. The provider keeps nothing, so each request has the whole conversation."""

from collections.abc import Sequence
from typing import Any

import openai

from opseval.agents.providers.base import ModelTurn, ToolCall
from opseval.agents.providers.openai import OpenAiChat, function_of
from opseval.completions.responses import Responses
from opseval.core.models import well_formed
from opseval.proxy.tools.base import ToolResult


class OpenAiResponses(OpenAiChat):
    """A conversation through the SDK's `responses`."""

    text_part = "input_text"

    def answer(self, outcomes: Sequence[tuple[ToolCall, ToolResult]]) -> None:
        self._messages += [
            {"type": "function_call_output", "call_id": call.id, "output": each.text}
            for call, each in outcomes
        ]

    def _image(self, url: str) -> Any:
        return {"type": "input_image", "image_url": url}

    async def _turn(self) -> ModelTurn:
        tools = [
            {
                "type": "function",
                "name": each.name,
                "description": each.description,
                "parameters": each.schema,
                "strict": False,
            }
            for each in self._tools
        ]
        reply = await self._client.responses.create(
            model=self._settings.model,
            instructions=self._system or openai.omit,
            input=self._messages,
            tools=tools or openai.omit,
            store=False,
            include=["reasoning.encrypted_content"],
            extra_body=self._settings.options,
        )
        completion = reply.to_dict(mode="json", warnings=False)
        api = Responses()
        if completion.get("usage"):
            self._spending.add(api.tokens(completion["usage"]), self._settings.prices)
        text = well_formed(api.text(completion))
        parts = (
            part for each in completion["output"] if each["type"] == "message" for part in each["content"]
        )
        cause = (completion.get("incomplete_details") or {}).get("reason")
        if cause == "content_filter" or any(each["type"] == "refusal" for each in parts):
            return ModelTurn(text, ending="refused")
        if completion.get("status") == "incomplete":
            return ModelTurn(text, ending="cut")
        calls = []
        for item in completion["output"]:
            if item["type"] == "function_call":
                calls.append(
                    ToolCall(item["call_id"], well_formed(item["name"]), well_formed(item["arguments"]))
                )
                item.update(function_of(calls[-1]))
            self._messages.append(item)
        return ModelTurn(text, tuple(calls))


CONVERSATION_TYPE = OpenAiResponses
