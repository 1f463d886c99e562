"""A model server that follows a script, in the providers' wire formats, whole or streamed."""

import itertools
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_IN, TOKENS_OUT = 100, 10
CACHED = 60  # of the tokens in, for the model named "cached"


def completion(said, request=None):
    turn = turns_in(request) if request else 0
    message = {"role": "assistant", "content": said if isinstance(said, str) else None}
    if not isinstance(said, str):
        message["tool_calls"] = [
            {
                "id": f"call_{turn}{n}",
                "type": "function",
                "function": {"name": name, "arguments": as_text(arguments)},
            }
            for n, (name, arguments) in enumerate(said)
        ]
    usage = {
        "prompt_tokens": TOKENS_IN,
        "completion_tokens": TOKENS_OUT,
        "total_tokens": TOKENS_IN + TOKENS_OUT,
    }
    usage["prompt_tokens_details"] = {"cached_tokens": cached(request)}
    choice = {
        "index": 0,
        "message": message,
        "finish_reason": "stop" if isinstance(said, str) else "tool_calls",
    }
    return {"id": f"r{turn}", "object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}


def message(said, request=None):
    turn = turns_in(request) if request else 0
    blocks = (
        [{"type": "text", "text": said}]
        if isinstance(said, str)
        else [
            {"type": "tool_use", "id": f"toolu_{turn}{n}", "name": name, "input": each}
            for n, (name, each) in enumerate(said)
        ]
    )
    usage = {
        "input_tokens": TOKENS_IN - cached(request),
        "cache_read_input_tokens": cached(request),
        "output_tokens": TOKENS_OUT,
    }
    stop = "end_turn" if isinstance(said, str) else "tool_use"
    return {
        "id": f"r{turn}",
        "type": "message",
        "role": "assistant",
        "content": blocks,
        "stop_reason": stop,
        "usage": usage,
    }


def response(said, request):
    turn = turns_in(request)
    if isinstance(said, str):
        part = {"type": "output_text", "text": said, "annotations": []}
        output = [
            {
                "type": "message",
                "id": f"msg_{turn}",
                "role": "assistant",
                "status": "completed",
                "content": [part],
            }
        ]
    else:
        output = [
            {
                "type": "function_call",
                "id": f"fc_{turn}{n}",
                "call_id": f"call_{turn}{n}",
                "name": name,
                "arguments": as_text(each),
            }
            for n, (name, each) in enumerate(said)
        ]
    usage = {
        "input_tokens": TOKENS_IN,
        "input_tokens_details": {"cached_tokens": cached(request), "cache_write_tokens": 0},
        "output_tokens": TOKENS_OUT,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": TOKENS_IN + TOKENS_OUT,
    }
    settings = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return {
        "id": f"resp_{turn}",
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "output": output,
        "usage": usage,
    } | settings


def cached(request):
    return CACHED if request and request.get("model") == "cached" else 0


def pieces(text):
    return [text[at : at + 3] for at in range(0, len(text), 3)]


def completion_events(whole, request):
    said = whole["choices"][0]["message"]
    deltas = [{"role": "assistant"}, *({"content": each} for each in pieces(said["content"] or ""))]
    for index, call in enumerate(said.get("tool_calls", ())):
        deltas.append(
            {"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]}
        )
        for each in pieces(call["function"]["arguments"]):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": each}}]})
    head = {"id": whole["id"], "object": "chat.completion.chunk", "created": 1, "model": whole["model"]}
    yield from (head | {"choices": [{"index": 0, "delta": each, "finish_reason": None}]} for each in deltas)
    yield head | {
        "choices": [{"index": 0, "delta": {}, "finish_reason": whole["choices"][0]["finish_reason"]}]
    }
    if request.get("stream_options", {}).get("include_usage"):
        yield head | {"choices": [], "usage": whole["usage"]}
    yield "[DONE]"


def message_events(whole, _):
    opening = {"content": [], "stop_reason": None, "usage": whole["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": whole | opening}
    yield {"type": "ping"}
    for index, block in enumerate(whole["content"]):
        is_text = block["type"] == "text"
        yield {
            "type": "content_block_start",
            "index": index,
            "content_block": block | ({"text": ""} if is_text else {"input": {}}),
        }
        for each in pieces(block["text"] if is_text else json.dumps(block["input"])):
            delta = (
                {"type": "text_delta", "text": each}
                if is_text
                else {"type": "input_json_delta", "partial_json": each}
            )
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": whole["stop_reason"]},
        "usage": {"output_tokens": TOKENS_OUT},
    }
    yield {"type": "message_stop"}


def response_events(whole, _):
    yield {
        "type": "response.created",
        "response": whole | {"output": [], "status": "in_progress", "usage": None},
    }
    for index, item in enumerate(whole["output"]):
        yield from (
            {"type": f"response.output_item.{each}", "output_index": index, "item": item}
            for each in ("added", "done")
        )
    yield {"type": "response.completed", "response": whole}


# By the last step of the path.
SHAPES = {
    "completions": (completion, completion_events),
    "messages": (message, message_events),
    "responses": (response, response_events),
}


def as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def turns_in(request):
    said = [each for each in request.get("messages") or request["input"] if isinstance(each, dict)]
    is_the_models = [each.get("role") == "assistant" or each.get("type") == "function_call" for each in said]
    if "messages" in request:
        return sum(is_the_models)
    return sum(now and not before for before, now in itertools.pairwise([False, *is_the_models]))


def in_order(*turns):
    """The last is repeated."""
    return lambda request: turns[min(turns_in(request), len(turns) - 1)]


@contextmanager
def model_server(script, between_events=lambda: None):
    """Its URL and requests. `script` answers each with text, a list of calls, or a status and a body."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            requests.append(request | {"key": self.headers["x-api-key"] or self.headers["authorization"]})
            said = script(request)
            step = self.path.partition("?")[0].rpartition("/")[2]
            shape, events = SHAPES.get(step, (None, None))
            status, body = (
                said if isinstance(said, tuple) else (200, shape(said, request) | {"model": request["model"]})
            )
            is_stream = request.get("stream") and not isinstance(said, tuple)
            self.send_response(status)
            self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
            self.send_header("retry-after-ms", "1")
            self.end_headers()
            if not is_stream:
                self.wfile.write(as_text(body).encode())
            for event in events(body, request) if is_stream else ():
                name = f"event: {event['type']}\n" if "type" in event else ""
                with suppress(OSError):  # the client may have left
                    self.wfile.write(f"{name}data: {as_text(event)}\n\n".encode())
                between_events()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
