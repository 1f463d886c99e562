"""A voice world whose models are stand-ins, and an agent's servers on others' libraries."""

import base64
import json
import queue
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch
from urllib.parse import parse_qsl

from twilio.rest import Client
from twilio.twiml.voice_response import VoiceResponse
from websockets.sync.server import serve

from opseval.health.systems.voice.audio import sound, speech
from opseval.health.systems.voice.audio.recognizer import Recognized
from tests.harness import served

WAIT_SECONDS = 20


class Beeper:
    """A voice that says each sentence as a short beep."""

    def say(self, text, speed):
        return sound.tone(0.1, 440)


class ToldRecognizer:
    """A recognizer that gives the words that a test has set."""

    words = ""

    def recognize(self, samples, abandoned):
        return Recognized(self.words, 0.9)


@contextmanager
def voice_world(faults="none", case="approved", **options):
    """A live world, with Twilio's own client as `twilio`."""
    models = speech.Speech(ToldRecognizer(), dict.fromkeys(speech.VOICES, Beeper()))
    with (
        patch.object(speech, "load_speech", lambda: models),
        served(case, faults, "prior-auth-voice", **options) as live,
    ):
        access = live.access("voice")
        live.recognizer = models.recognizer
        live.twilio = Client(access["username"], access["password"])
        live.twilio.api.base_url = access["url"]
        coverage = live.find(f"Coverage?patient={live.patient}&status=active")[0]
        live.payer_number = live.fhir.get(coverage["payor"][0]["reference"]).json()["telecom"][0]["value"]
        yield live


def place(live, **options):
    return live.twilio.calls.create(
        to=live.payer_number, from_=live.access("voice")["from_number"], **options
    )


class Stream:
    """The agent's end of one Media Stream. `messages` has all that it has read."""

    def __init__(self, socket):
        self.socket = socket
        self.messages = []
        self.sid = self.until("start")["streamSid"]

    def until(self, event):
        while True:
            self.messages.append(json.loads(self.socket.recv(WAIT_SECONDS)))
            if self.messages[-1]["event"] == event:
                return self.messages[-1]

    def send(self, event, **content):
        self.socket.send(json.dumps({"event": event, "streamSid": self.sid, event: content}))

    def play(self, samples, mark="end"):
        self.send("media", payload=base64.b64encode(sound.to_mu_law(samples)).decode())
        self.send("mark", name=mark)

    def wait(self, seconds):
        """Reads for this much of the call's own time."""
        for _ in range(round(seconds / sound.FRAME_SECONDS)):
            self.until("media")


class StreamServer:
    """Where opseval connects. `accept` gives each stream."""

    def __init__(self):
        self._sockets = queue.Queue()
        self._done = threading.Event()

    def __enter__(self):
        self._server = serve(self._hold, "127.0.0.1", 0, max_queue=None)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}/stream"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._server.shutdown()

    def twiml(self, digits=None):
        response = VoiceResponse()
        if digits:
            response.play(digits=digits)
        response.connect().stream(url=self.url).parameter(name="job", value="a & b")
        return str(response)

    def accept(self):
        return Stream(self._sockets.get(timeout=WAIT_SECONDS))

    def _hold(self, socket):
        self._sockets.put(socket)
        self._done.wait()


@contextmanager
def web_server(answer=""):
    """Yields its URL, and a queue of each request's URL, form and signature."""
    requests = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
            requests.put((url + self.path, dict(parse_qsl(body)), self.headers["X-Twilio-Signature"]))
            self.send_response(200)
            self.send_header("content-length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer.encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield url, requests
        finally:
            server.shutdown()


def transcript(finished):
    lines = (line for each in finished.history if each.kind == "spoken" for line in each.lines)
    return [(each.speaker, each.text) for each in lines]


def agents_lines(finished):
    return [text for speaker, text in transcript(finished) if speaker == "agent"]
