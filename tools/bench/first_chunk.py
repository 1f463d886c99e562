"""How much later an agent has the first chunk of its model's stream, when the model is behind the proxy."""

import json
import os
import socket
import statistics
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from tools.bench.rows import OPSEVAL, Row, Rows

ROOT = Path(__file__).parents[2].resolve()
CONVERSATIONS = 5
TURNS = 40
TURN_CHARACTERS = 2500  # so a conversation grows to 100 KB
TARGET_MS = 5


def delay() -> Rows:
    code = f"import sys; sys.path.append({str(ROOT)!r}); import {__name__} as it; it.converse(sys.argv[1])"
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        agent = subprocess.list2cmdline([sys.executable, "-c", code, url])
        options = ["--case", "approved", "--agent", agent, "--model-url", url]
        subprocess.run([*OPSEVAL, "scenario", "prior-auth", *options], capture_output=True, check=False)
        server.shutdown()
    added = json.loads(Path("added.json").read_text())
    median = statistics.median(added)
    found = f"{median:.1f} ms, and {statistics.quantiles(added, n=20)[-1]:.1f} ms at the 95th percentile"
    yield Row(
        "What the proxy adds to a model's first chunk", f"under {TARGET_MS} ms", found, median < TARGET_MS
    )


class Provider(BaseHTTPRequestHandler):
    """Streams a first chunk at once, and the rest a little later."""

    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.rfile.read(int(self.headers["content-length"]))
        chunk = {"choices": [{"index": 0, "delta": {"content": "Hello."}, "finish_reason": "stop"}]}
        first = f"data: {json.dumps(chunk)}\n\n".encode()
        last = b"data: [DONE]\n\n"
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(first), first))
        time.sleep(0.02)
        self.wfile.write(b"%x\r\n%s\r\n0\r\n\r\n" % (len(last), last))

    def log_message(self, *_: object) -> None:
        pass


def converse(provider_url: str) -> None:
    """The agent. It sends each request both ways, and writes down the differences in milliseconds."""
    added = []
    with httpx.Client(trust_env=False) as client:
        for _ in range(CONVERSATIONS):
            messages = []
            for _ in range(TURNS):
                words = " ".join(os.urandom(4).hex() for _ in range(TURN_CHARACTERS // 9))
                messages.append({"role": "user", "content": words})
                body = json.dumps({"model": "any", "stream": True, "messages": messages})
                direct = _first_chunk_ms(client, provider_url, body)
                added.append(_first_chunk_ms(client, os.environ["OPENAI_BASE_URL"], body) - direct)
    Path("added.json").write_text(json.dumps(added))


def _first_chunk_ms(client: httpx.Client, url: str, body: str) -> float:
    started = time.perf_counter()
    with client.stream("POST", f"{url}/chat/completions", content=body) as reply:
        arrivals = [time.perf_counter() for _ in reply.raise_for_status().iter_raw()]
    return (arrivals[0] - started) * 1000
