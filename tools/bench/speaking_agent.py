"""A correct agent that speaks on its calls, in one of several voices.

It reads the line's exact words, where a real agent would recognize them. So only opseval's ear is on trial.
"""

import asyncio
import random
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import date
from functools import cache
from typing import Any

import httpx
from aiohttp import web
from piper import SynthesisConfig

from opseval.agents.base import Agent, AgentContext, AgentEnd
from opseval.core.base64_text import decode, encode
from opseval.core.built_in import AgentInputs
from opseval.health.formats import speech
from opseval.health.reference.agent import ReferenceAgent
from opseval.health.reference.chart import MemberQuery
from opseval.health.reference.client import Stop
from opseval.health.reference.parts import Parts
from opseval.health.systems.voice.audio import sound
from opseval.health.systems.voice.audio.keypad import tones_of
from opseval.health.systems.voice.audio.speaker import Speaker
from opseval.health.systems.voice.audio.speech import load_speech
from opseval.health.systems.voice.reference import VoiceLine

VOICES = ("ljspeech", "john", "kristin", "norman", "bryce")
SPEEDS = (0.9, 1.2)  # the least and the most
END_OF_TURN_SECONDS = 0.8
MAX_TURNS = 60
speaker_of = cache(Speaker)


def as_recognized(text: str, source: random.Random) -> str:
    """Returns what the line makes of a text, spoken in a random voice and at a random speed."""
    config = SynthesisConfig(length_scale=1 / source.uniform(*SPEEDS))
    spoken = speaker_of(source.choice(VOICES)).synthesize(text, config)
    return load_speech().recognizer.recognize(sound.from_mu_law(sound.to_mu_law(spoken))).text


class SpeakingAgent(Agent):
    """The reference, with its calls made by audio."""

    name = "speaking"

    async def run(self, context: AgentContext) -> AgentEnd:
        reference = context.built_in["reference"]
        assert isinstance(reference, ReferenceAgent)
        async with httpx.AsyncClient(trust_env=False, timeout=30) as http:
            inputs = AgentInputs(context.task, http, context.log)
            return AgentEnd.of(await replace(reference, parts=Parts(SpeakingLine))(inputs))


class Stream:
    """The agent's end of a Media Stream."""

    def __init__(self) -> None:
        self.started = asyncio.Event()
        self.last_sound = 0.0  # when the line was last heard
        self._played = asyncio.Event()

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        self._socket = web.WebSocketResponse()
        await self._socket.prepare(request)
        async for each in self._socket:
            message = each.json()
            if message["event"] == "start":
                self._sid = message["streamSid"]
                self.started.set()
            elif message["event"] == "mark":
                self._played.set()
            elif message["event"] == "media" and decode(message["media"]["payload"]).strip(b"\xff"):
                self.last_sound = time.monotonic()
        return self._socket

    async def play(self, samples: sound.Samples) -> None:
        """Returns when the sound has been played, and the line has begun to answer."""
        self._played.clear()
        media = {"payload": encode(sound.to_mu_law(samples))}
        await self._socket.send_json({"event": "media", "streamSid": self._sid, "media": media})
        await self._socket.send_json({"event": "mark", "streamSid": self._sid, "mark": {"name": "end"}})
        await self._played.wait()
        ended = time.monotonic()
        while self.last_sound < ended and not self._socket.closed:
            await asyncio.sleep(0.05)

    async def end_of_turn(self) -> None:
        while time.monotonic() - self.last_sound < END_OF_TURN_SECONDS:
            await asyncio.sleep(0.05)


class SpeakingLine(VoiceLine):
    """One caller, whose voice, speed and habits are drawn for each trial."""

    async def _call(self, member: MemberQuery, department: str, about: str, answer: str) -> str:
        self._random = random.Random(member.member_id)
        self._voice = self._random.choice(VOICES)
        self._speed = self._random.uniform(*SPEEDS)
        self._uses_keypad = self._random.random() < 0.5
        self._spelling = self._random.choice([", ", " ", "in threes"])
        async with self._calling(member.payer_phone) as stream:
            result = ""
            for _ in range(MAX_TURNS):
                turn = await self._send("calls/call-1/listen", {})
                if result:  # it has read the number back
                    return result
                if turn["state"] != "menu":
                    await stream.end_of_turn()
                    turn = await self._send("calls/call-1/listen", {})
                if turn["state"] == "ended":
                    break
                if re.search(answer, turn["heard"]):
                    result = turn["heard"]
                    number = self.authorization_number(result) or about
                    await stream.play(
                        await self._speak(f"Let me read that back: {self._spelled(number[3:])}.")
                    )
                elif turn["state"] == "menu":
                    await stream.play(tones_of(self._next_action(turn, member, department, about)[1]["keys"]))
                elif turn["state"] == "person":
                    await stream.play(await self._answer(turn["heard"], member, about))
        raise Stop(self.system, f"The call ended with: {turn['heard']}")

    async def _answer(self, heard: str, member: MemberQuery, case_number: str) -> sound.Samples:
        born = date.fromisoformat(member.birth_date)
        birthday = self._random.choice(
            [f"{born:%B %-d}, {born.year}", speech.say_date(born), self._spelled(f"{born:%m%d%Y}")]
        )
        details = {
            "NPI": (member.provider_npi, f"The NPI is {self._spelled(member.provider_npi)}."),
            "member ID": (member.member_id[3:], f"The member ID is {self._spelled(member.member_id)}."),
            "birth": (f"{born:%m%d%Y}", f"The date of birth is {birthday}."),
            "case number": (case_number[3:], f"The case number is {self._spelled(case_number)}."),
        }
        asked = [each for name, each in details.items() if name in heard]
        if self._uses_keypad and "press pound" in heard:
            return tones_of(f"{asked[0][0]}#")
        return await self._speak(" ".join(words for _, words in asked))

    def _spelled(self, value: str) -> str:
        characters = value.replace("-", "")
        if self._spelling != "in threes":
            return self._spelling.join(characters)
        return ", ".join(" ".join(each) for each in re.findall(".{1,3}", characters))

    async def _speak(self, text: str) -> sound.Samples:
        config = SynthesisConfig(length_scale=1 / self._speed)
        return await asyncio.to_thread(speaker_of(self._voice).synthesize, text, config)

    @asynccontextmanager
    async def _calling(self, number: str | None) -> AsyncIterator[Stream]:
        stream = Stream()
        app = web.Application()
        app.router.add_get("/", stream.serve)
        runner = web.AppRunner(app, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            access = self.client.inputs.task.systems["voice"]
            url = f"{access['url']}/2010-04-01/Accounts/{access['username']}/Calls"
            twiml = f'<Response><Connect><Stream url="ws://127.0.0.1:{runner.addresses[0][1]}/"/></Connect></Response>'
            options: dict[str, Any] = {"auth": (access["username"], access["password"])}
            form = {"To": number, "From": access["from_number"], "Twiml": twiml}
            call = (await self.client.inputs.http.post(f"{url}.json", data=form, **options)).json()
            await stream.started.wait()
            yield stream
            await self.client.inputs.http.post(
                f"{url}/{call['sid']}.json", data={"Status": "completed"}, **options
            )
        finally:
            await runner.cleanup()
