"""OpenAI's Responses."""

from collections.abc import Iterable, Iterator

from opseval.completions.base import REFUSAL, ToolUse, first_half, second_id
from opseval.completions.event_stream import Json
from opseval.completions.openai_errors import OpenAiApi
from opseval.core.tokens import Tokens

LAST_EVENTS = ("response.completed", "response.incomplete")
TEXT_KEYS = {"output_text": "text", "refusal": "refusal"}  # by a part's type


class Responses(OpenAiApi):
    """POST /responses."""

    path = "/responses"
    conversation_key = "input"

    def error_event(self, status: int, message: str) -> Json:
        details = {"code": "server_error", "message": message, "param": None}
        # The SDK's types have these at the top, and it raises only for those under `error`.
        return {"type": "error", "sequence_number": 2, **details, **self.error(status, message)}

    def is_last(self, event: Json) -> bool:
        return event.get("type") in LAST_EVENTS

    def assembled(self, events: Iterable[Json]) -> Json | None:
        response = next((each["response"] for each in events if self.is_last(each)), None)
        items = [each["item"] for each in events if each.get("type") == "response.output_item.done"]
        return None if response is None else response | {"output": response.get("output") or items}

    def streamed(self, completion: Json) -> list[Json]:
        begun: Json = completion | {
            "status": "in_progress",
            "output": [],
            "usage": None,
            "incomplete_details": None,
        }
        events: list[Json] = [
            {"type": f"response.{each}", "response": begun} for each in ("created", "in_progress")
        ]
        for index, item in enumerate(completion["output"]):
            events += (each | {"output_index": index} for each in _item_events(item))
        last = LAST_EVENTS[completion.get("status") == "incomplete"]
        events.append({"type": last, "response": completion})
        return [each | {"sequence_number": number} for number, each in enumerate(events)]

    def text(self, completion: Json) -> str:
        return "".join(each[TEXT_KEYS[each["type"]]] for each in _parts(completion))

    def tool_uses(self, completion: Json) -> list[ToolUse]:
        return [ToolUse(each["name"], each["arguments"]) for each in _calls(completion)]

    def tokens(self, usage: Json) -> Tokens:
        return Tokens.of_total(
            usage["input_tokens"], usage.get("input_tokens_details"), usage["output_tokens"]
        )

    def refuse(self, completion: Json) -> None:
        message = {"type": "message", "id": "msg_refusal", "role": "assistant", "status": "completed"}
        completion["output"] = [message | {"content": [{"type": "refusal", "refusal": REFUSAL}]}]

    def cut(self, completion: Json) -> None:
        if calls := _calls(completion):
            calls[-1]["arguments"] = first_half(calls[-1]["arguments"])
        for part in [] if calls else _parts(completion)[-1:]:
            key = TEXT_KEYS[part["type"]]
            part[key] = first_half(part[key])
        for item in completion["output"][-1:]:
            item["status"] = "incomplete"
        completion |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}

    def break_arguments(self, completion: Json) -> None:
        call = _calls(completion)[-1]
        call["arguments"] = (call["arguments"] or "{}").rstrip()[:-1]

    def repeat_calls(self, completion: Json) -> None:
        for call in _calls(completion):
            ids = {key: second_id(call[key]) for key in ("id", "call_id") if call.get(key)}
            completion["output"].append(call | ids)


def _calls(completion: Json) -> list[Json]:
    return [each for each in completion["output"] if each["type"] == "function_call"]


def _parts(completion: Json) -> list[Json]:
    messages = (each for each in completion["output"] if each["type"] == "message")
    return [part for each in messages for part in each["content"] if part["type"] in TEXT_KEYS]


def _item_events(item: Json) -> Iterator[Json]:
    """Yields the events that tell one item of the output."""
    empty: Json = {"function_call": {"arguments": ""}, "message": {"content": []}}.get(item["type"], {})  # type: ignore[assignment]
    yield {"type": "response.output_item.added", "item": item | empty}
    about = {"item_id": item.get("id")}
    if item["type"] == "function_call":
        yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"], **about}
        yield {"type": "response.function_call_arguments.done", "arguments": item["arguments"], **about}
    for index, part in enumerate(item["content"] if item["type"] == "message" else ()):
        place = about | {"content_index": index}
        key = TEXT_KEYS[part["type"]]
        yield {"type": "response.content_part.added", "part": part | {key: ""}, **place}
        yield {"type": f"response.{part['type']}.delta", "delta": part[key], "logprobs": [], **place}
        yield {"type": f"response.{part['type']}.done", key: part[key], "logprobs": [], **place}
        yield {"type": "response.content_part.done", "part": part, **place}
    yield {"type": "response.output_item.done", "item": item}
