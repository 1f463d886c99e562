"""Anthropic's Messages. Here a tool call's `input` is a text while it is no whole JSON, as in a stream."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

from opseval.completions.base import ModelApi, ToolUse, first_half, second_id
from opseval.completions.event_stream import Json
from opseval.core.tokens import Tokens

ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
TEXT_KEYS = ("text", "thinking", "signature")  # each comes in deltas of the type KEY_delta
STOP_KEYS = ("stop_reason", "stop_sequence")


class Messages(ModelApi):
    """POST /v1/messages."""

    path = "/messages"
    overloaded = (529, "Overloaded")

    def error(self, status: int, message: str) -> Json:
        kind = ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}, "request_id": None}

    def overflow(self) -> Json:
        return self.error(400, "prompt is too long: 204816 tokens > 200000 maximum")

    def error_event(self, status: int, message: str) -> Json:
        return self.error(status, message)

    def is_last(self, event: Json) -> bool:
        return event.get("type") == "message_stop"

    def assembled(self, events: Iterable[Json]) -> Json | None:
        message: Json = {}
        blocks: dict[int, Json] = {}
        for event in events:
            match event.get("type"):
                case "message_start":
                    message = dict(event["message"])
                case "content_block_start":
                    blocks[event["index"]] = dict(event["content_block"])
                case "content_block_delta":
                    _add_delta(blocks[event["index"]], event["delta"])
                case "message_delta":
                    counts = {
                        key: each for key, each in (event.get("usage") or {}).items() if each is not None
                    }
                    message |= event["delta"] | {"usage": (message.get("usage") or {}) | counts}
                case "message_stop":
                    return message | {"content": [_with_input_read(each) for each in blocks.values()]}
        return None

    def streamed(self, completion: Json) -> list[Json]:
        events: list[Json] = [
            {"type": "message_start", "message": completion | {"content": [], **dict.fromkeys(STOP_KEYS)}}
        ]
        for index, block in enumerate(completion["content"]):
            events += (each | {"index": index} for each in _block_events(block))
        stop = {key: completion.get(key) for key in STOP_KEYS}
        usage = completion.get("usage") or {"output_tokens": 0}
        return [*events, {"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]

    def unstreamed(self, completion: Json) -> Json:
        blocks = [
            each | {"input": {}} if isinstance(each.get("input"), str) else each
            for each in completion["content"]
        ]
        return completion | {"content": blocks}

    def text(self, completion: Json) -> str:
        return "".join(each["text"] for each in completion["content"] if each["type"] == "text")

    def tool_uses(self, completion: Json) -> list[ToolUse]:
        return [ToolUse(each["name"], _input_text(each)) for each in _calls(completion)]

    def tokens(self, usage: Json) -> Tokens:
        return Tokens(
            input=usage["input_tokens"],
            cached_input=usage.get("cache_read_input_tokens") or 0,
            cache_write=usage.get("cache_creation_input_tokens") or 0,
            output=usage["output_tokens"],
        )

    def refuse(self, completion: Json) -> None:
        completion |= {"content": [], "stop_reason": "refusal"}

    def cut(self, completion: Json) -> None:
        for block in completion["content"][-1:]:
            if "input" in block:
                block["input"] = first_half(_input_text(block))
            elif "text" in block:
                block["text"] = first_half(block["text"])
        completion["stop_reason"] = "max_tokens"

    def break_arguments(self, completion: Json) -> None:
        call = _calls(completion)[-1]
        call["input"] = _input_text(call)[:-1] + "]"  # the SDK would complete one that only ends early

    def repeat_calls(self, completion: Json) -> None:
        completion["content"] += [each | {"id": second_id(each["id"])} for each in _calls(completion)]


def _calls(completion: Json) -> list[Json]:
    return [each for each in completion["content"] if each["type"] == "tool_use"]


def _input_text(block: Json) -> str:
    return block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])


def _add_delta(block: Json, delta: Json) -> None:
    if delta.get("partial_json"):
        block["input"] = (block["input"] if isinstance(block.get("input"), str) else "") + delta[
            "partial_json"
        ]
    elif "citation" in delta:
        block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
    for key in delta.keys() & set(TEXT_KEYS):
        block[key] = (block.get(key) or "") + delta[key]


def _with_input_read(block: Json) -> Json:
    if isinstance(block.get("input"), str):
        with suppress(ValueError):
            return block | {"input": json.loads(block["input"])}
    return block


def _block_events(block: Json) -> Iterator[Json]:
    deltas = [{"type": f"{key}_delta", key: block[key]} for key in TEXT_KEYS if key in block]
    empty: Json = {key: "" for key in TEXT_KEYS if key in block}
    if "input" in block:
        deltas.append({"type": "input_json_delta", "partial_json": _input_text(block)})
        empty["input"] = {}
    yield {"type": "content_block_start", "content_block": block | empty}
    yield from ({"type": "content_block_delta", "delta": each} for each in deltas)
    yield {"type": "content_block_stop"}
