"""A model server that follows a script, in both providers' wire formats."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_IN, TOKENS_OUT = 100, 10


def completion(said):
    message = {"role": "assistant", "content": said if isinstance(said, str) else None}
    if not isinstance(said, str):
        message["tool_calls"] = [
            {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": as_text(arguments)}}
            for n, (name, arguments) in enumerate(said)
        ]
    usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT}
    return {"id": "r", "choices": [{"index": 0, "message": message, "finish_reason": "stop"}], "usage": usage}


def message(said):
    blocks = (
        [{"type": "text", "text": said}]
        if isinstance(said, str)
        else [
            {"type": "tool_use", "id": f"c{n}", "name": name, "input": each}
            for n, (name, each) in enumerate(said)
        ]
    )
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    return {"id": "r", "type": "message", "role": "assistant", "content": blocks, "usage": usage}


def as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def turns_in(request):
    return sum(each["role"] == "assistant" for each in request["messages"])


def in_order(*turns):
    """The last is repeated."""
    return lambda request: turns[min(turns_in(request), len(turns) - 1)]


@contextmanager
def model_server(script):
    """Its URL and requests. `script` answers each with text, a list of calls, or a status and a body."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            requests.append(request | {"key": self.headers["x-api-key"] or self.headers["authorization"]})
            said, shape = script(request), message if self.path.endswith("/messages") else completion
            status, body = said if isinstance(said, tuple) else (200, shape(said))
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("retry-after-ms", "1")
            self.end_headers()
            self.wfile.write(as_text(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
