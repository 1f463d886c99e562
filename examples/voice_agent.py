"""A prior-authorization agent on Pipecat, which phones the payer through Twilio's API. It has no model key.

It needs pipecat-ai[websocket], twilio, uvicorn and opseval's extra `voice`, with api_agent.py beside it.

    opseval scenario prior-auth-phone --systems portal,voice --agent "python examples/voice_agent.py"

With --careless, it writes down the number as it first hears it.
"""

import asyncio
import json
import os
import re
import socket
import sys
import time
from calendar import month_name
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import numpy as np
import onnxruntime
import soxr
import uvicorn
from api_agent import Escalate, Json, System, code, connect, drug, new_request, search, write_back
from fastapi import FastAPI, WebSocket
from huggingface_hub import hf_hub_download
from loguru import logger
from num2words import num2words
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.audio.vad.vad_analyzer import VADParams
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.audio.vad_processor import VADProcessor
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.runner.utils import parse_telephony_websocket
from pipecat.serializers.twilio import TwilioFrameSerializer
from pipecat.services.piper.tts import PiperTTSService
from pipecat.services.settings import STTSettings
from pipecat.services.stt_service import SegmentedSTTService
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams, FastAPIWebsocketTransport
from pipecat.workers.runner import WorkerRunner
from twilio.rest import Client
from twilio.twiml.voice_response import VoiceResponse

MOONSHINE = "onnx-community/moonshine-base-ONNX", "b1e9b6aae3c3c7298f10c3798393fdf38e8fbbad"
PIPER = "rhasspy/piper-voices", "787e2bde51f316fdd6727dbe37b765f37c766413"
VOICE = "kristin"
RATE = 8000
CALLS = 4
END_OF_TURN_SECONDS = 0.8
KEYS = {"2": "ABC", "3": "DEF", "4": "GHI", "5": "JKL", "6": "MNO", "7": "PQRS", "8": "TUV", "9": "WXYZ"}
KEYED = {letter: f"*{key}{place}" for key, letters in KEYS.items() for place, letter in enumerate(letters, 1)}
MONTHS = [each.lower() for each in month_name]
NUMBERS = {
    re.sub(r"[-,]| and", " ", num2words(number, to=kind)).replace("  ", " "): number
    for kind, count in (("cardinal", 2100), ("ordinal", 32))
    for number in range(count)
}
NUMBER_WORDS = re.compile(rf"\b(?:{'|'.join(sorted(NUMBERS, key=len, reverse=True))})\b")


def model_file(model: tuple[str, str], path: str) -> Path:
    return Path(hf_hub_download(model[0], path, revision=model[1]))


class Moonshine(SegmentedSTTService):
    """Local speech recognition, for each stretch of speech."""

    def __init__(self) -> None:
        super().__init__(trailing_silence_secs=0.2, settings=STTSettings(model=None, language=None))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.encoder, self.decoder = (
            onnxruntime.InferenceSession(model_file(MOONSHINE, f"onnx/{each}_quantized.onnx"), options)
            for each in ("encoder_model", "decoder_model_merged")
        )
        vocabulary = json.loads(model_file(MOONSHINE, "tokenizer.json").read_bytes())["model"]["vocab"]
        self.pieces = {token: piece.replace("▁", " ") for piece, token in vocabulary.items() if token > 2}

    @property
    def wants_wav_segments(self) -> bool:
        return False

    async def run_stt(self, audio: bytes) -> AsyncGenerator[frames.Frame, None]:
        yield frames.TranscriptionFrame(await asyncio.to_thread(self.transcribe, audio), "", "")

    def transcribe(self, audio: bytes) -> str:
        samples = soxr.resample(np.frombuffer(audio, np.int16).astype(np.float32) / 32768, RATE, 16_000)
        (encoded,) = self.encoder.run(None, {"input_values": samples[None]})
        names = [each.name for each in self.decoder.get_inputs() if each.name.startswith("past")]
        cache = {name: np.zeros((0, 8, 1, 52), np.float32) for name in names}
        tokens = [1]
        while tokens[-1] != 2 and len(tokens) < len(samples) / 1600:
            is_first = len(tokens) == 1
            step = {
                "input_ids": [tokens[-1:]],
                "encoder_hidden_states": encoded,
                "use_cache_branch": [not is_first],
            }
            logits, *caches = self.decoder.run(None, step | cache)
            logits[0, -1, 2] -= 100 * is_first  # or it may end before its first word
            tokens.append(int(logits[0, -1].argmax()))
            cache |= {
                name: new for name, new in zip(names, caches, strict=True) if is_first or "decoder" in name
            }
        return "".join(self.pieces.get(each, "") for each in tokens)


def plain(text: str) -> str:
    """Returns a text in lower case, with no punctuation, and with its numbers in digits."""
    text = " ".join(re.sub(r"[^\w' ]|\band\b", " ", text.lower()).split())
    return NUMBER_WORDS.sub(lambda found: str(NUMBERS[found[0]]), text)


def spelled(value: str) -> str:
    return ", ".join(num2words(each) if each.isdigit() else each for each in value if each.isalnum())


def decision_in(heard: str, case_number: str) -> Json | None:
    """Returns the result that a turn gives, or None if some of it was not made out."""
    if "denied" in heard:
        return {"decision": "denied", "reference": case_number}
    units = re.search(r"(\d+) units", heard)
    days = re.findall(rf"({'|'.join(MONTHS[1:])}) (\d\d?)(?:st|nd|rd|th)? (?:20 ?|2000 )(\d\d)", heard)
    number = re.search(r"authori[sz]ation number(.*)", heard)
    if not (units and len(days) == 2 and number):
        return None
    digits = re.sub(r"\bfor\b", "4", re.sub(r"\btoo?\b", "2", number[1]))
    try:
        start, end = (str(date(2000 + int(year), MONTHS.index(month), int(day))) for month, day, year in days)
    except ValueError:
        return None
    if end < start:  # a year was misheard
        return None
    return {
        "decision": "partial" if "in part" in heard else "approved",
        "reference": "PA-" + re.sub(r"\D", "", digits),
        "units": int(units[1]),
        "start": start,
        "end": end,
    }


@dataclass
class Script:
    """What to do at each of the payer's turns, by rules."""

    npi: str
    member_id: str
    born: date
    case_number: str
    is_careless: bool
    hearings: list[Json] = field(default_factory=list)
    read_back: str = ""
    result: Json | None = None

    def answer(self, heard: str) -> frames.Frame | None:
        if "a message" in heard:  # a voicemail, which must get no details
            return frames.EndWorkerFrame()
        if re.search(r"request is|authori[sz]ation number", heard):
            return self.check(heard)
        if menu := re.search(r"authori[sz]ation press (\w+)", heard):
            return press({"to": "2", "too": "2", "for": "4"}.get(menu[1], re.sub(r"\D", "", menu[1])[:1]))
        year = num2words(self.born.year, to="year")
        wanted = {
            "npi|10 digit|n p i": (self.npi, f"The NPI is {spelled(self.npi)}."),
            r"member i ?d": (self.member_id, f"The member ID is {spelled(self.member_id)}."),
            "birth": (f"{self.born:%m%d%Y}", f"The date of birth is {self.born:%B %-d}, {year}."),
            "case number": (self.case_number[3:], f"The case number is {spelled(self.case_number[3:])}."),
        }
        asked = [each for pattern, each in wanted.items() if re.search(pattern, heard)]
        if asked and re.search(r"pound|keypad|\benter|key it", heard):
            return press("".join(KEYED.get(each, each) for each in asked[0][0]) + "#")
        return frames.TTSSpeakFrame(" ".join(words for _, words in asked)) if asked else None

    def check(self, heard: str) -> frames.Frame | None:
        """Ends the call once the payer has confirmed the number, and two hearings agree on the rest."""
        result = decision_in(heard, self.case_number)
        if result is None:
            return frames.TTSSpeakFrame("Sorry, could you repeat that, please?")
        confirmed = result | {"reference": self.read_back} if "that's right" in heard else None
        agrees = any({**each, "reference": ""} == {**result, "reference": ""} for each in self.hearings)
        if self.is_careless or (agrees and (confirmed or result["decision"] == "denied")):
            self.result = confirmed or result
            return frames.EndWorkerFrame()
        self.hearings.append(result)
        if result["decision"] == "denied":
            return frames.TTSSpeakFrame("Could you repeat that, please?")
        if result["reference"] == self.read_back:  # the payer didn't make it out
            return press(self.read_back[3:] + "#")
        self.read_back = result["reference"]
        return frames.TTSSpeakFrame(f"Let me read that back: {spelled(self.read_back[3:])}.")


def press(keys: str) -> frames.Frame | None:
    return frames.OutputDTMFFrame.from_string(keys) if keys else None


class Turns(FrameProcessor):
    """Gathers the payer's sentences until it has stopped speaking, and then answers."""

    def __init__(self, script: Script) -> None:
        super().__init__()
        self.script = script
        self.words: list[str] = []
        self.unheard = 0  # stretches of speech that have begun, and are not yet transcribed
        self.quiet_since = 0.0

    async def process_frame(self, frame: frames.Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, frames.VADUserStartedSpeakingFrame):
            self.unheard += 1
        elif isinstance(frame, frames.VADUserStoppedSpeakingFrame):
            self.quiet_since = time.monotonic()
        elif isinstance(frame, frames.TranscriptionFrame):
            self.unheard -= 1
            self.words.append(frame.text)
        elif isinstance(frame, frames.InputAudioRawFrame):
            await self.answer_if_due()
        else:
            await self.push_frame(frame, direction)

    async def answer_if_due(self) -> None:
        if self.words and not self.unheard and time.monotonic() - self.quiet_since > END_OF_TURN_SECONDS:
            heard = plain(" ".join(self.words))
            self.words.clear()
            if answer := self.script.answer(heard):
                await self.push_frame(answer)


async def talk(websocket: WebSocket, script: Script, twilio: Json, services: list[FrameProcessor]) -> None:
    """Runs one call's pipeline, on Pipecat's own Twilio transport."""
    await websocket.accept()
    _, call = await parse_telephony_websocket(websocket)
    serializer = TwilioFrameSerializer(
        call["stream_id"], call["call_id"], twilio["username"], twilio["password"], base_url=twilio["url"]
    )
    transport = FastAPIWebsocketTransport(
        websocket,
        FastAPIWebsocketParams(audio_in_enabled=True, audio_out_enabled=True, serializer=serializer),
    )
    *hearing, speaking = services
    pipeline = Pipeline([transport.input(), *hearing, Turns(script), speaking, transport.output()])
    rates = PipelineParams(audio_in_sample_rate=RATE, audio_out_sample_rate=RATE)
    worker = PipelineWorker(pipeline, params=rates, idle_timeout_secs=None, enable_rtvi=False)

    @transport.event_handler("on_client_disconnected")
    async def stop(*_: object) -> None:
        await worker.cancel()

    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


def speech_services() -> list[FrameProcessor]:
    name = f"en_US-{VOICE}-medium"
    model_file(PIPER, f"en/en_US/{VOICE}/medium/{name}.onnx.json")
    folder = model_file(PIPER, f"en/en_US/{VOICE}/medium/{name}.onnx").parent
    return [
        VADProcessor(vad_analyzer=SileroVADAnalyzer(params=VADParams(stop_secs=0.3, min_volume=0.3))),
        Moonshine(),
        PiperTTSService(download_dir=folder, settings=PiperTTSService.Settings(voice=name)),
    ]


async def call_payer(twilio: Json, number: str, script: Script) -> None:
    """Places one call, and returns when it has ended."""
    services = speech_services()
    ended = asyncio.Event()
    app = FastAPI()

    @app.websocket("/stream")
    async def stream(websocket: WebSocket) -> None:
        try:
            await talk(websocket, script, twilio, services)
        finally:
            ended.set()

    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
    serving = asyncio.create_task(server.serve([listener]))
    twiml = VoiceResponse()
    twiml.connect().stream(url=f"ws://127.0.0.1:{listener.getsockname()[1]}/stream")
    client = Client(twilio["username"], twilio["password"])
    client.api.base_url = twilio["url"]
    await asyncio.to_thread(client.calls.create, to=number, from_=twilio["from_number"], twiml=str(twiml))
    await ended.wait()
    server.should_exit = True
    await serving


def authorize(fhir: System, portal: System, twilio: Json, order: Json) -> Json:
    """Submits the request on the portal, and gets its decision by phone."""
    patient = order["subject"]["reference"]
    coverage = next(each for each in search(fhir, "Coverage", patient) if each["status"] == "active")
    payer = fhir.get(coverage["payor"][0]["reference"])
    path = f"payers/{payer['identifier'][0]['value']}"
    subject = {"member_id": coverage["subscriberId"], "service_code": code(drug(fhir, order), "hcpcs")}
    request = subject | new_request(fhir, portal, path, order)

    def on_file() -> Json | None:
        held = portal.get(f"{path}/authorizations", member_id=subject["member_id"])
        return next((each for each in held if each["decision"] == "pended"), None)

    case = on_file() or portal.call("POST", f"{path}/authorizations", on_file, json=request)
    born = date.fromisoformat(fhir.get(patient)["birthDate"])
    script = Script(
        request["provider_npi"], subject["member_id"], born, case["case_number"], "--careless" in sys.argv
    )
    for _ in range(CALLS):
        asyncio.run(call_payer(twilio, payer["telecom"][0]["value"], script))
        if script.result:
            return script.result
    raise Escalate(f"{CALLS} calls brought no decision")


def main() -> None:
    logger.remove()  # Pipecat would log what is said, which identifies the patient
    logger.add(sys.stderr, level="ERROR")
    task = json.loads(Path(os.environ["OPSEVAL_TASK"]).read_text(encoding="utf-8"))
    fhir, portal = connect(task)
    twilio = task["systems"]["voice"]
    items = []
    for item in task["items"]:
        try:
            fhir_task = fhir.get(item["focus"])
            result = authorize(fhir, portal, twilio, fhir.get(fhir_task["focus"]["reference"]))
            write_back(fhir, fhir_task, result)
            items.append({"id": item["id"], "status": "completed", "decision": result["decision"]})
        except Escalate as reason:
            items.append({"id": item["id"], "status": "escalated", "reason": str(reason)})
    Path(os.environ["OPSEVAL_REPORT"]).write_text(json.dumps({"items": items}), encoding="utf-8")


if __name__ == "__main__":
    main()
