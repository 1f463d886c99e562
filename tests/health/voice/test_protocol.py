"""Twilio's protocol, as Twilio's own SDK and Pipecat's serializer speak it. No test here needs a model."""

import asyncio
import base64
import io
import json
import time
from types import SimpleNamespace

import pytest
import soundfile
from twilio.base.exceptions import TwilioRestException
from twilio.request_validator import RequestValidator

from opseval.core.errors import UsageError
from opseval.health.systems.voice.audio import sound
from opseval.health.systems.voice.audio.keypad import tones_of
from tests.harness import PAYER, checks, trial
from tests.health.voice.calls import (
    WAIT_SECONDS,
    StreamServer,
    agents_lines,
    place,
    transcript,
    voice_world,
    web_server,
)

SPEECH = sound.tone(0.6, 200)  # which the stand-in recognizer takes for whatever it is told
PAUSE = "<Response><Pause length='30'/></Response>"


@pytest.fixture
def live():
    with voice_world() as world:
        yield world


@pytest.fixture
def server():
    with StreamServer() as streams:
        yield streams


def test_a_stream_has_twilios_messages_in_order(live, server):
    call = place(live, twiml=server.twiml())
    assert (call.status, call.direction, call.sid[:2], len(call.sid)) == ("queued", "outbound-api", "CA", 34)
    stream = server.accept()
    stream.wait(0.4)
    assert call.fetch().status == "in-progress"
    assert call.update(status="completed").status == "completed"
    stop = stream.until("stop")
    connected, start, *media, _ = stream.messages
    assert connected == {"event": "connected", "protocol": "Call", "version": "1.0.0"}
    assert start["start"] == {
        "accountSid": live.twilio.account_sid,
        "callSid": call.sid,
        "streamSid": stream.sid,
        "tracks": ["inbound"],
        "mediaFormat": {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1},
        "customParameters": {"job": "a & b"},
    }
    assert [each["sequenceNumber"] for each in (start, *media, stop)] == [
        str(n + 1) for n in range(len(media) + 2)
    ]
    assert [(each["media"]["chunk"], each["media"]["timestamp"]) for each in media[:2]] == [
        ("1", "0"),
        ("2", "20"),
    ]
    payloads = [base64.b64decode(each["media"]["payload"]) for each in media]
    assert {len(each) for each in payloads} == {160} and any(each.strip(b"\xff") for each in payloads)
    assert stop["stop"]["callSid"] == call.sid
    assert [each.sid for each in live.twilio.calls.list()] == [call.sid]
    assert live.twilio.calls.list(status="in-progress") == []


def test_a_mark_comes_back_when_its_sound_has_played_or_is_cleared(live, server):
    place(live, twiml=server.twiml())
    stream = server.accept()
    stream.play(sound.silence(0.5), "played")
    assert stream.until("mark")["mark"] == {"name": "played"}
    assert sum(each["event"] == "media" for each in stream.messages) >= 25
    stream.play(sound.silence(300)[: 100 * sound.RATE], "cleared")
    stream.send("clear")
    started = time.monotonic()
    assert stream.until("mark")["mark"] == {"name": "cleared"}
    assert time.monotonic() - started < 10


@pytest.mark.parametrize("method", ["POST", "GET"])
def test_twiml_is_fetched_and_each_status_is_called_back_with_a_valid_signature(live, server, method):
    with web_server(server.twiml()) as (url, requests):
        events = ["initiated", "ringing", "answered", "completed"]
        callback = {"status_callback": f"{url}/status?job=1", "status_callback_event": events}
        place(live, url=f"{url}/twiml", method=method, **callback)
        stream = server.accept()
        stream.socket.close()
        got = [requests.get(timeout=WAIT_SECONDS) for _ in range(5)]
    validator = RequestValidator(live.access("voice")["password"])
    assert all(validator.validate(*each) for each in got)
    assert validator.validate(server.url, {}, stream.socket.request.headers["X-Twilio-Signature"])
    statuses = sorted(
        (form["SequenceNumber"], form["CallStatus"]) for url, form, _ in got if "/status" in url
    )
    assert [status for _, status in statuses] == ["initiated", "ringing", "in-progress", "completed"]


def test_keys_are_pressed_by_digits_on_the_call_by_an_update_and_by_tones(live, server):
    call = place(live, twiml=server.twiml(), send_digits="2#")
    first = server.accept()
    call.update(twiml=server.twiml(digits="12w3#"))
    first.until("stop")
    second = server.accept()
    second.play(tones_of("*94#"))
    second.until("mark")
    second.wait(0.3)
    finished = live.finish()
    assert agents_lines(finished) == ["(presses 2)", "(presses 123#)", "(presses *94#)"]
    assert ("payer", "That is not a valid NPI. Enter your ten-digit NPI, then press pound.") in transcript(
        finished
    )


@pytest.mark.slow
def test_pipecats_serializer_hears_the_line_presses_its_keys_and_hangs_up(live, server):
    from pipecat.audio.dtmf.types import KeypadEntry
    from pipecat.audio.dtmf.utils import load_dtmf_audio
    from pipecat.frames import frames
    from pipecat.serializers.twilio import TwilioFrameSerializer

    call = place(live, twiml=server.twiml(), send_digits="2")
    stream = server.accept()
    access = live.access("voice")
    serializer = TwilioFrameSerializer(
        stream.sid, call.sid, access["username"], access["password"], base_url=access["url"]
    )

    async def talk():
        await serializer.setup(SimpleNamespace(audio_in_sample_rate=8000))
        heard = await serializer.deserialize(json.dumps(stream.until("media")))
        for key in "0123456789*#":
            audio = await load_dtmf_audio(KeypadEntry(key), sample_rate=8000)
            stream.socket.send(await serializer.serialize(frames.OutputAudioRawFrame(audio, 8000, 1)))
        stream.send("mark", name="end")
        stream.until("mark")
        stream.socket.send(await serializer.serialize(frames.InterruptionFrame()))
        await serializer.serialize(frames.EndFrame())
        return heard

    assert asyncio.run(talk()).num_frames == 160
    stream.until("stop")
    finished = live.finish()
    assert agents_lines(finished)[1] == "(presses 0123456789*#)"
    assert not any(each.problems for each in finished.history if each.kind == "spoken")


def test_what_is_said_just_before_the_end_is_still_accounted_for(live, server):
    patient = live.fhir.get(live.patient).json()
    ssn = next(each["value"] for each in patient["identifier"] if "ssn" in each["system"])
    live.recognizer.words = "Her social is " + ", ".join(ssn.replace("-", ""))
    place(live, twiml=server.twiml())
    stream = server.accept()
    stream.play(SPEECH)
    stream.until("mark")
    assert "phi-exposure" in checks(live.finish().result)


def test_speech_stops_a_menu_and_the_record_has_the_sound_and_the_delays(live, server):
    live.recognizer.words = "Prior authorization, please."
    place(live, twiml=server.twiml())
    stream = server.accept()
    stream.wait(1.6)
    stream.play(SPEECH)
    stream.until("mark")
    stream.wait(1.5)
    (spoken,) = (each for each in live.finish().history if each.kind == "spoken")
    _, answer, prompt = spoken.lines
    assert prompt.text.startswith("Enter your ten-digit NPI")
    assert 0.2 < answer.delay_seconds < 3 and 0.9 <= prompt.delay_seconds < 3
    samples, rate = soundfile.read(io.BytesIO(base64.b64decode(spoken.mp3_base64)))
    assert len(samples) / rate == pytest.approx(spoken.length_seconds, abs=0.3)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({}, 21205),
        ({"url": "https://example.com/twiml"}, 21205),
        ({"twiml": "<Response>"}, 12100),
        ({"twiml": "<Response><Dial>2025550100</Dial></Response>"}, 12100),
        ({"twiml": "<Response><Connect><Stream url='wss://example.com'/></Connect></Response>"}, 12100),
        ({"twiml": PAUSE.ljust(4001)}, 32018),
        ({"twiml": PAUSE, "send_digits": "12x"}, 21206),
        ({"twiml": PAUSE, "status_callback": "http://localhost@example.com/"}, 21609),
        ({"twiml": PAUSE, "status_callback_event": ["done"]}, 21626),
    ],
)
def test_a_call_that_cannot_be_placed_is_refused_with_twilios_error(live, options, code):
    with pytest.raises(TwilioRestException) as refusal:
        place(live, **options)
    assert (refusal.value.status, refusal.value.code) == (400, code)
    assert live.twilio.calls.list() == []


def test_a_wrong_token_an_unknown_call_and_too_many_calls_are_refused(live):
    def code_of(act):
        with pytest.raises(TwilioRestException) as refusal:
            act()
        return refusal.value.code

    calls = [place(live, twiml=PAUSE) for _ in range(4)]
    assert code_of(lambda: place(live, twiml=PAUSE)) == 20429
    assert code_of(live.twilio.calls("CA" + "1" * 32).fetch) == 20404
    live.twilio.auth = (live.twilio.account_sid, "wrong")
    assert code_of(calls[0].fetch) == 20003


def test_a_stream_that_cannot_be_opened_ends_its_call_and_is_named(live):
    with web_server() as (url, requests):
        twiml = f"<Response><Connect><Stream url='{url.replace('http', 'ws')}'/></Connect></Response>"
        place(live, twiml=twiml, status_callback=f"{url}/status")
        assert [requests.get(timeout=WAIT_SECONDS)[1].get("CallStatus") for _ in range(2)] == [
            None,
            "completed",
        ]
    assert any("no stream could be opened" in each for each in live.finish().result.not_judged)


def test_a_malformed_message_is_ignored_and_a_flood_ends_the_call(live, server):
    place(live, twiml=server.twiml())
    stream = server.accept()
    for message in (
        "not JSON",
        "[]",
        b"\x00",
        json.dumps({"event": "media", "streamSid": stream.sid, "media": 1}),
    ):
        stream.socket.send(message)
    stream.play(sound.silence(0.02))
    stream.until("mark")
    for _ in range(4):
        stream.send("media", payload=base64.b64encode(b"\xff" * 160 * sound.RATE).decode())
    stream.until("stop")
    (listed,) = (each for each in live.finish().result.not_judged if each.startswith("voice call"))
    assert "was ignored" in listed and "600 s of sound ahead" in listed


def test_a_fault_on_the_line_drops_the_call(server):
    with voice_world("reset@voice:after=payer.submit") as live:
        place(live, twiml=server.twiml())
        stream = server.accept()
        live.api.post(f"payers/{PAYER}/authorizations", json=live.request_body())
        stream.play(tones_of("2"))
        stream.until("stop")
        assert any("a fault broke the line" in each for each in live.finish().result.not_judged)


def test_without_the_extra_a_run_says_what_to_install(monkeypatch):
    monkeypatch.setattr("opseval.health.systems.voice.system.find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"pip install '\.\[voice\]'"):
        trial("true", scenario="prior-auth-phone", systems="portal,voice")
    assert trial(scenario="prior-auth-phone", systems="portal,voice").result.verdict == "pass"
