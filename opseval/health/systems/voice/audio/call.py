"""One call, from its first frame to its record."""

import asyncio
import time

from opseval.core.events import Spoken
from opseval.core.system import TrialLink
from opseval.health.systems.voice.audio.caller import Caller
from opseval.health.systems.voice.audio.conversation import Conversation
from opseval.health.systems.voice.audio.listener import Listener
from opseval.health.systems.voice.audio.playback import Playback
from opseval.health.systems.voice.audio.sound import FRAME_SECONDS, from_mu_law, to_mu_law
from opseval.health.systems.voice.audio.speech import Speech
from opseval.health.systems.voice.audio.tape import Tape
from opseval.health.systems.voice.twilio import CallFailed, TwilioCall

MAX_SECONDS = 2 * 3600
RING_SECONDS = 0.5  # so that the agent has read the reply to its request


class AudioCall:
    """The two ends of a call, and the frames that pass between them in real time."""

    def __init__(self, call: TwilioCall, link: TrialLink, speech: Speech) -> None:
        self._call = call
        self._link = link
        self._tape = Tape()
        self._listener = Listener(speech.recognizer)
        self._playback = Playback(speech)
        self._caller = Caller(call, self._listener, self._tape)
        self._conversation = Conversation(link, self._listener, self._playback, self._tape)

    async def run(self) -> None:
        """Returns when the call is over, and all that was said on it is in the history."""
        try:
            await asyncio.sleep(RING_SECONDS)
            if not self._call.hung_up.is_set():
                self._call.move_to("in-progress")
                await self._talk()
                await self._record()
        except Exception as error:
            self._link.fail(error)

    async def _talk(self) -> None:
        talking = asyncio.create_task(self._conversation.run(self._call.number))
        others = [
            asyncio.create_task(each)
            for each in (self._caller.run(), self._pass_frames(), self._call.hung_up.wait())
        ]
        await asyncio.wait((talking, *others), return_when=asyncio.FIRST_COMPLETED)
        for task in others:
            task.cancel()
        self._listener.finish()
        self._conversation.is_over = True
        for ending in await asyncio.gather(talking, *others, return_exceptions=True):
            if isinstance(ending, CallFailed):
                self._call.warn(f"the call ended, since {ending}")
            elif isinstance(ending, Exception):
                raise ending
        self._playback.stop()
        self._call.move_to("completed")
        await self._conversation.hear_the_rest()

    async def _pass_frames(self) -> None:
        started = time.monotonic()
        while self._tape.seconds < MAX_SECONDS:
            await asyncio.sleep(started + self._tape.seconds + FRAME_SECONDS - time.monotonic())
            payers = self._playback.next_frame()
            agents = from_mu_law(self._caller.exchange(to_mu_law(payers)))
            self._listener.hear(agents, self._tape.seconds)
            self._conversation.note_frame()
            self._tape.add(payers + agents)
        raise CallFailed(f"it had lasted {MAX_SECONDS // 3600} hours")

    async def _record(self) -> None:
        self._link.record(
            Spoken,
            system="voice",
            subject=f"call {self._call.sid[:8]} to {self._call.number}",
            length_seconds=self._tape.seconds,
            lines=tuple(sorted(self._tape.lines, key=lambda each: each.seconds)),
            problems=tuple(self._call.warnings),
            mp3_base64=await asyncio.to_thread(self._tape.mp3_base64),
        )
