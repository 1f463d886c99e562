"""A small server to stand behind `opseval proxy`, and the proxy as a user starts it."""

import gzip
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import repeat
from types import SimpleNamespace

import httpx

WEIGHT = {
    "resourceType": "Observation",
    "id": "w",
    "valueQuantity": {"value": 70.10, "unit": "kg", "code": "kg"},
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", *headers):
        self.send_response(status)
        for name, value in (("content-length", len(body)), *headers):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body * (self.command != "HEAD"))

    def answer_until_closed(self, media_type, parts):
        self.close_connection = True
        self.send_response(200)
        self.send_header("content-type", media_type)
        self.end_headers()
        with suppress(ConnectionError):
            for part in parts:
                self.wfile.write(part)

    def serve(self):
        server, as_json = self.server, ("content-type", "application/fhir+json")
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        server.seen.append((self.command, self.path, dict(self.headers), body))
        if self.path.endswith("/die"):
            self.close_connection = True
        elif self.path.endswith("/hang"):
            server.go_on.wait(20)
        elif self.path.endswith("/stream"):
            self.send_response(200)
            self.send_header("transfer-encoding", "chunked")
            self.end_headers()
            self.wfile.write(b"3\r\none\r\n")
            server.go_on.wait(20)
            self.wfile.write(b"3\r\ntwo\r\n0\r\n\r\n")
        elif "?endless=" in self.path:
            self.answer_until_closed(self.path.partition("=")[2], repeat(b" " * 60_000 + b"\n\n"))
        elif self.path.endswith("/long"):
            self.answer_until_closed("application/json", long_json(server.url))
        elif self.path.endswith("/odd"):
            self.answer(200, body, as_json)
        elif self.command == "POST":
            cookies = [("set-cookie", each) for each in ("a=1; Secure; Domain=ehr.example", "b=2")]
            self.answer(201, b"{}", as_json, ("location", f"{server.url}/Task/{len(server.seen)}"), *cookies)
        elif "Observation" in self.path:
            self.answer(200, gzip.compress(server.bundle(server.url)), as_json, ("content-encoding", "gzip"))
        else:
            self.answer(200, b"plain")

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve


def long_json(url):
    """Yields 200 MB of JSON, with a link in each 10 KB."""
    yield b'{"next": "http://elsewhere.invalid/2", "entry": ['
    entry = json.dumps({"fullUrl": f"{url}/Basic/1", "text": "x" * 10_000}).encode()
    yield from repeat((entry + b",") * 100, 200)
    yield entry + b"]}"


def bundle(url):
    entry = [{"fullUrl": f"{url}/Observation/{n}", "resource": WEIGHT | {"id": n}} for n in "abc"]
    link = [{"relation": "self", "url": f"{url}/Observation?code=1"}]
    text = json.dumps({"resourceType": "Bundle", "type": "searchset", "link": link, "entry": entry}, indent=1)
    return text.replace("70.1", "70.10").encode()


@contextmanager
def upstream(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}/fhir"
        server.seen, server.bundle, server.go_on = [], bundle, threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.go_on.set()
            server.shutdown()


@contextmanager
def proxying(*arguments, **environment):
    """After the block, the value also has the `report`, the `status` and the live `lines`."""
    command = [sys.executable, "-m", "opseval", "proxy", "--json", *map(str, arguments)]
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, env=os.environ | environment
        ) as process,
    ):
        try:
            url = json.loads(process.stdout.readline())["url"]
            with httpx.Client(base_url=url, trust_env=False, timeout=30) as client:
                proxy = SimpleNamespace(url=url, http=client, pid=process.pid)
                yield proxy
            process.send_signal(signal.SIGINT)
            proxy.report, proxy.status = json.loads(process.stdout.read()), process.wait(30)
        finally:
            process.kill()
        errors.seek(0)
        proxy.lines = errors.read()
        assert "Traceback" not in proxy.lines
