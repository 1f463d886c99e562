"""A stand-in for `toxiproxy-server`: the routes that opseval's adapter calls, and a real TCP relay.

Its defaults, refusals and status codes are those in Toxiproxy's source. It has only the four toxics that a
profile can name, and a toxic acts only on the connections that open after it is added.
"""

import json
import random
import socket
import struct
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ATTRIBUTES = {
    "latency": ("latency", "jitter"),
    "bandwidth": ("rate",),
    "slicer": ("average_size", "size_variation", "delay"),
    "reset_peer": ("timeout",),
}
STREAMS = ("upstream", "downstream")
NO_LINGER = struct.pack("ii", 1, 0)  # with it, closing a socket resets its connection


class ApiError(Exception):
    """A refusal, with its status and its message."""


def decoded(given, **defaults):
    """A JSON object as Go reads it: an unknown key is dropped, and a known one must have its type."""
    if not isinstance(given, dict):
        raise ApiError(400, "bad request body: not an object")
    values = dict(defaults)
    for name, default in defaults.items():
        value = given.get(name)
        if value is None:
            continue
        if type(value) is not type(default) and (type(value), type(default)) != (int, float):
            raise ApiError(400, f"bad request body: {name} has the wrong type")
        values[name] = value
    return values


def address(text):
    host, _, port = text.rpartition(":")
    return host, int(port)


def slices(data, average_size, size_variation):
    """Data is cut in about two halves, again and again, until each piece is small enough."""
    if len(data) <= average_size + size_variation:
        return [data]
    middle = len(data) // 2 + random.randint(-size_variation, size_variation)
    halves = (data[:middle], data[middle:])
    return [piece for half in halves for piece in slices(half, average_size, size_variation)]


def through(toxic, pieces):
    """Yields the pieces of one stream as a toxic lets them through."""
    values = toxic["attributes"]
    for piece in pieces:
        match toxic["type"]:
            case "latency":
                jitter = random.randint(-values["jitter"], values["jitter"])
                time.sleep(max(0, values["latency"] + jitter) / 1000)
                yield piece
            case "bandwidth":
                time.sleep(len(piece) / values["rate"] / 1000 if values["rate"] > 0 else 0)
                yield piece
            case "slicer":
                for each in slices(piece, values["average_size"], values["size_variation"]):
                    yield each
                    time.sleep(values["delay"] / 1_000_000)
            case "reset_peer":
                time.sleep(values["timeout"] / 1000)
                return


def start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


class Relay:
    """One proxy: a listener whose connections are joined to an upstream."""

    def __init__(self, settings):
        try:
            self._listener = socket.create_server(address(settings["listen"] or "127.0.0.1:0"))
        except (OSError, ValueError) as error:
            raise ApiError(500, f"listen tcp {settings['listen']}: {error}") from None
        host, port = self._listener.getsockname()
        self.shown = settings | {"listen": f"{host}:{port}", "toxics": []}
        self._clients = []
        start(self._accept)

    def add_toxic(self, body):
        toxic = decoded(body, name="", type="", stream="downstream", toxicity=1.0, attributes={})
        if toxic["stream"].lower() not in STREAMS:
            raise ApiError(400, "stream was invalid, can be either upstream or downstream")
        if toxic["type"] not in ATTRIBUTES:
            raise ApiError(400, "invalid toxic type")
        toxic["name"] = toxic["name"] or f"{toxic['type']}_{toxic['stream']}"
        if any(each["name"] == toxic["name"] for each in self.shown["toxics"]):
            raise ApiError(409, "toxic already exists")
        toxic["attributes"] = decoded(toxic["attributes"], **dict.fromkeys(ATTRIBUTES[toxic["type"]], 0))
        self.shown["toxics"].append(toxic)
        self.shown["toxics"].sort(key=lambda each: STREAMS.index(each["stream"].lower()))
        return toxic

    def stop(self):
        for each in (self._listener, *self._clients):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._clients.append(client)
                start(self._join, client)

    def _join(self, client):
        with suppress(OSError), client, socket.create_connection(address(self.shown["upstream"])) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if any(each["type"] == "reset_peer" for each in self.shown["toxics"]):
                    end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, NO_LINGER)
            upward = start(self._copy, "upstream", client, server)
            self._copy("downstream", server, client)
            upward.join()

    def _copy(self, stream, source, destination):
        pieces = iter(lambda: source.recv(32 * 1024), b"")
        for toxic in self.shown["toxics"]:
            if toxic["stream"].lower() == stream and random.random() < toxic["toxicity"]:
                pieces = through(toxic, pieces)
        with suppress(OSError):
            for piece in pieces:
                destination.sendall(piece)
        with suppress(OSError):
            destination.shutdown(socket.SHUT_RD)  # it ends the other stream, and sends nothing


class Api(BaseHTTPRequestHandler):
    def answer(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        try:
            status, data = self.route(content)
            media_type = "application/json"
        except ApiError as error:
            status, message = error.args
            data = {"error": message, "status": status}
            media_type = "text/plain; charset=utf-8"
        self.send_response(status)
        self.send_header("content-type", media_type)
        self.end_headers()
        if data is not None:
            self.wfile.write(json.dumps(data).encode())

    do_GET = do_POST = do_DELETE = answer

    def route(self, content):
        relays = self.server.relays
        match self.command, self.path.split("/")[1:]:
            case "GET", ["proxies"]:
                return 200, {name: each.shown for name, each in relays.items()}
            case "POST", ["proxies"]:
                return 201, self.create(self.parse(content)).shown
            case "GET", ["proxies", name]:
                return 200, self.relay(name).shown
            case "DELETE", ["proxies", name]:
                self.relay(name).stop()
                del relays[name]
                return 204, None
            case "GET", ["proxies", name, "toxics"]:
                return 200, self.relay(name).shown["toxics"]
            case "POST", ["proxies", name, "toxics"]:
                return 200, self.relay(name).add_toxic(self.parse(content))
        raise ApiError(404, "the stand-in has no such route")

    def create(self, body):
        settings = decoded(body, name="", listen="", upstream="", enabled=True)
        for required in ("name", "upstream"):
            if not settings[required]:
                raise ApiError(400, f"missing required field: {required}")
        if settings["name"] in self.server.relays:
            raise ApiError(409, "proxy already exists")
        self.server.relays[settings["name"]] = Relay(settings)
        return self.server.relays[settings["name"]]

    def relay(self, name):
        if name not in self.server.relays:
            raise ApiError(404, "proxy not found")
        return self.server.relays[name]

    def parse(self, content):
        try:
            return json.loads(content)
        except ValueError as error:
            raise ApiError(400, f"bad request body: {error}") from None

    def log_message(self, *_):
        pass


@contextmanager
def stand_in():
    """Yields the port of its API."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as server:
        server.relays = {}
        start(server.serve_forever, 0.05)
        try:
            yield server.server_port
        finally:
            server.shutdown()
            for relay in server.relays.values():
                relay.stop()
