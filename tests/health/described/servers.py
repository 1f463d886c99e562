"""A team's own servers, on loopback. They share no code with opseval."""

import json
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit


@contextmanager
def serving(answer):
    """Yields the URL of a server whose function gives a status and JSON for each request."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def serve(self):
            url = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            data = json.loads(body) if body.startswith(b"{") else None
            request = {"method": self.command, "path": url.path, "query": dict(parse_qsl(url.query))}
            status, reply = answer(SimpleNamespace(**request, headers=self.headers, body=body, json=data))
            content = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_DELETE = serve

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class AcmeFake:
    """The API that SMALLEST and BARE_LIST describe, below /sandbox."""

    def __init__(self, state="CERTIFIED", new_id=lambda: str(uuid.uuid4())):
        self.state = state
        self.new_id = new_id
        self.held = []
        self.seen = []

    def __call__(self, request):
        self.seen.append(request)
        path = request.path.removeprefix("/sandbox/v2/auths").strip("/")
        if request.method == "POST" and not path:
            certificate = f"c{len(self.held):07}x" if self.state == "CERTIFIED" else None
            auth = {"id": self.new_id(), "state": self.state, "certificate": certificate}
            self.held.append((request.json["member"]["id"], auth))
            return 201, auth
        if not path:
            return 200, [auth for member, auth in self.held if member == request.query["member"]]
        return next(((200, auth) for _, auth in self.held if auth["id"] == path), (200, {"other": "route"}))


class PokitDokFake:
    """The API that pokitdok.yaml describes. It takes only the tokens that it issued."""

    def __init__(self):
        self.tokens = set()
        self.held = []

    def __call__(self, request):
        if request.path == "/oauth2/token":
            token = f"tok.{uuid.uuid4()}"
            self.tokens.add(token)
            return 200, {"access_token": token, "token_type": "bearer", "expires_in": 3600}
        if request.headers.get("authorization", "").removeprefix("Bearer ") not in self.tokens:
            return 401, {"message": "Unauthorized"}
        if request.method == "GET":
            return 200, {"data": [each for member, each in self.held if member == request.query["member_id"]]}
        event = request.json["event"]
        review = {
            "certification_action": "certified_in_total",
            "certification_number": f"7{len(self.held):06}",
        }
        held = {"id": uuid.uuid4().hex[:24], "event": event | {"review": review}}
        self.held.append((request.json["patient"]["id"], held))
        return 200, {"meta": {}, "data": held}
