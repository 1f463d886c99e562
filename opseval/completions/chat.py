"""OpenAI's Chat Completions, which most other servers speak too."""

import copy
from collections.abc import Iterable
from typing import Any

from opseval.completions.base import REFUSAL, ToolUse, first_half, second_id
from opseval.completions.event_stream import DONE, Json
from opseval.completions.openai_errors import OpenAiApi
from opseval.core.tokens import Tokens

# A delta repeats these, where it continues any other text.
NOT_JOINED = ("role", "id", "type", "format")


class ChatCompletions(OpenAiApi):
    """POST /chat/completions."""

    path = "/chat/completions"

    def error_event(self, status: int, message: str) -> Json:
        return self.error(status, message)

    def is_last(self, event: Json) -> bool:
        return event is DONE

    def assembled(self, events: Iterable[Json]) -> Json | None:
        completion: Json = {}
        choices: dict[int, Json] = {}
        for chunk in (each for each in events if each is not DONE):
            completion |= {key: each for key, each in chunk.items() if each is not None}
            for part in chunk.get("choices") or ():
                index = part.get("index", 0)
                choice = choices.setdefault(index, {"index": index, "message": {"content": None}})
                _add_delta(choice["message"], part.get("delta") or {})
                choice["finish_reason"] = part.get("finish_reason") or choice.get("finish_reason")
        has_ended = DONE in events or all(each["finish_reason"] for each in choices.values())
        if "error" in completion or not (choices and has_ended):
            return None
        for call in (
            each for choice in choices.values() for each in choice["message"].get("tool_calls") or ()
        ):
            call.pop("index", None)
        return completion | {"object": "chat.completion", "choices": list(choices.values())}

    def streamed(self, completion: Json) -> list[Json]:
        head = {key: each for key, each in completion.items() if key != "usage"}
        head["object"] = "chat.completion.chunk"
        events = []
        for choice in completion["choices"]:
            message = dict(choice["message"])
            calls = enumerate(message.pop("tool_calls", None) or ())
            deltas = [message, *({"tool_calls": [{"index": index, **each}]} for index, each in calls), {}]
            for delta in deltas:
                reason = choice.get("finish_reason") if delta is deltas[-1] else None
                events.append(
                    head
                    | {
                        "choices": [
                            {"index": choice.get("index", 0), "delta": delta, "finish_reason": reason}
                        ]
                    }
                )
        if "usage" in completion:
            events.append(head | {"choices": [], "usage": completion["usage"]})
        return [*events, DONE]

    def text(self, completion: Json) -> str:
        message = _message(completion)
        return text_of(message.get("content")) or message.get("refusal") or ""

    def tool_uses(self, completion: Json) -> list[ToolUse]:
        return [ToolUse(each["name"], str(each.get("arguments", ""))) for each in _functions(completion)]

    def tokens(self, usage: Json) -> Tokens:
        return Tokens.of_total(
            usage["prompt_tokens"], usage.get("prompt_tokens_details"), usage.get("completion_tokens")
        )

    def refuse(self, completion: Json) -> None:
        message = {"role": "assistant", "content": None, "refusal": REFUSAL}
        completion["choices"] = [{"index": 0, "message": message, "finish_reason": "stop"}]

    def cut(self, completion: Json) -> None:
        if functions := _functions(completion):
            functions[-1]["arguments"] = first_half(str(functions[-1].get("arguments", "")))
        else:
            _message(completion)["content"] = first_half(self.text(completion))
        completion["choices"][0]["finish_reason"] = "length"

    def break_arguments(self, completion: Json) -> None:
        function = _functions(completion)[-1]
        function["arguments"] = str(function.get("arguments") or "{}").rstrip()[:-1]

    def repeat_calls(self, completion: Json) -> None:
        calls = _message(completion)["tool_calls"]
        calls += [each | {"id": second_id(each.get("id") or "call_00")} for each in calls]


def text_of(content: Any) -> str:
    """Returns the text of a message's content, which some servers give as a list of parts."""
    if isinstance(content, list):
        return "".join(str(each.get("text", "")) for each in content if each.get("type") == "text")
    return str(content or "")


def _message(completion: Json) -> Json:
    return completion["choices"][0]["message"]  # type: ignore[no-any-return]


def _functions(completion: Json) -> list[Json]:
    return [each["function"] for each in _message(completion).get("tool_calls") or () if "function" in each]


def _add_delta(whole: Json, delta: Json) -> None:
    """Adds a delta to a message, in place. An element of a list continues the one with its `index`."""
    for key, value in delta.items():
        had = whole.get(key)
        if isinstance(value, list):
            whole[key] = elements = had if isinstance(had, list) else []
            for each in value:
                index = each.get("index") if isinstance(each, dict) else None
                begun = [one for one in elements if index is not None and one.get("index") == index]
                if begun:
                    _add_delta(begun[0], each)
                else:
                    elements.append(copy.deepcopy(each))
        elif isinstance(value, dict) and isinstance(had, dict):
            _add_delta(had, value)
        elif isinstance(value, str) and isinstance(had, str) and key not in NOT_JOINED:
            whole[key] = had + value
        elif value not in (None, "") or had is None:
            whole[key] = copy.deepcopy(value)
