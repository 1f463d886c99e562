"""The agent's end of a call, which does as its TwiML says."""

import asyncio
import textwrap

from opseval.health.systems.voice import twiml
from opseval.health.systems.voice.audio.keypad import tones_of
from opseval.health.systems.voice.audio.listener import Listener, Utterance
from opseval.health.systems.voice.audio.sound import FRAME, FRAME_SECONDS, silence, to_mu_law
from opseval.health.systems.voice.audio.stream import SILENT_BYTE, MediaStream
from opseval.health.systems.voice.audio.tape import Tape
from opseval.health.systems.voice.twilio import CallFailed, TwilioCall
from opseval.health.systems.voice.values import MAX_WORDS_CHARACTERS

MAX_DOCUMENTS = 100


class Caller:
    """The source of the agent's sound: its stream, or the digits and pauses of its TwiML."""

    def __init__(self, call: TwilioCall, listener: Listener, tape: Tape) -> None:
        self._call = call
        self._listener = listener
        self._tape = tape
        self._stream: MediaStream | None = None
        self._sound = bytearray()
        self._documents = 0

    def exchange(self, frame: bytes) -> bytes:
        """Takes a frame of the line's, and returns the agent's next."""
        if self._stream:
            return self._stream.exchange(frame)
        played = bytes(self._sound[:FRAME])
        del self._sound[:FRAME]
        return played.ljust(FRAME, SILENT_BYTE)

    async def run(self) -> None:
        """Returns when the agent has hung up, or its TwiML has run out. Raises CallFailed."""
        await self._play(to_mu_law(tones_of(self._call.digits)))
        while True:
            following = asyncio.create_task(self._follow(await self._call.updates.get()))
            try:
                while self._call.updates.empty() and not following.done():
                    await asyncio.sleep(FRAME_SECONDS)
                if self._call.updates.empty():
                    return following.result()
            finally:
                following.cancel()
                await asyncio.gather(following, return_exceptions=True)

    async def _follow(self, verbs: twiml.Verbs) -> None:
        for verb in verbs:
            match verb:
                case twiml.Digits():
                    await self._play(to_mu_law(tones_of(verb.digits)))
                case twiml.Pause():
                    await self._play(to_mu_law(silence(verb.seconds)))
                case twiml.Say():
                    now = self._tape.seconds
                    parts = textwrap.wrap(verb.text, MAX_WORDS_CHARACTERS)
                    self._listener.heard += (Utterance(now, now, written=each) for each in parts)
                case twiml.Stream():
                    await self._connect(verb)
                case twiml.Redirect():
                    self._documents += 1
                    if self._documents > MAX_DOCUMENTS:
                        raise CallFailed(f"its TwiML was fetched more than {MAX_DOCUMENTS} times")
                    return await self._follow(await self._call.fetch(verb))
                case twiml.Hangup():
                    return None
        return None

    async def _connect(self, verb: twiml.Stream) -> None:
        self._stream = MediaStream(self._call, verb, self._call.account.new_sid("MZ"))
        try:
            await self._stream.run()
        finally:
            self._stream = None

    async def _play(self, content: bytes) -> None:
        self._sound = bytearray(content)
        try:
            while self._sound:
                await asyncio.sleep(FRAME_SECONDS)
        finally:
            self._sound.clear()
