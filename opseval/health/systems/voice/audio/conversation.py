"""The payer's end of a call: plays each turn of the line, and decides when the caller has answered it."""

import asyncio
from math import inf
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from opseval.core.events import AGENT
from opseval.core.http import Reply, Request
from opseval.core.system import TrialLink
from opseval.health.systems.voice.audio.inputs import Input, Inputs
from opseval.health.systems.voice.audio.listener import Key, Listener, Utterance
from opseval.health.systems.voice.audio.playback import Playback
from opseval.health.systems.voice.audio.sound import FRAME_SECONDS
from opseval.health.systems.voice.audio.tape import Tape
from opseval.health.systems.voice.twilio import CallFailed
from opseval.health.systems.voice.values import LineTurn

PAYER = "payer"
BARGE_IN_SECONDS = 0.4  # of speech, which stops a menu
CUT_IN_SECONDS = 1.5  # of speech, after which a person who interrupts does so
OVERLAP_SECONDS = 1  # by which an answer may end before a person's question does
PATIENCE_SECONDS = 12  # of silence, after which the line asks again
LATE_SECONDS = 4  # after which the line's answer is so late that an agent may rightly give up
STALL_SECONDS = 1  # of silence within a turn, which an agent may rightly take for its end
NOTHING_HEARD = {"recognized": ""}


class Conversation:
    """A client of the line's text turns. Each passes through the proxy, with its faults and its record."""

    def __init__(self, link: TrialLink, listener: Listener, playback: Playback, tape: Tape) -> None:
        self.is_over = False  # set it when the caller has hung up
        self._link = link
        self._listener = listener
        self._inputs = Inputs(listener)
        self._playback = playback
        self._tape = tape
        self._path = "/calls"
        self._unsaid = ""  # the turn whose first frame is still to come
        self._turn_started_seconds = 0.0
        self._turn_ended_seconds = 0.0  # so far
        self._waiting_since_seconds: float | None = None  # the caller, for the line's next words

    async def run(self, number: str) -> None:
        """Dials, and returns when either side has hung up. Raises CallFailed."""
        turn = await self._next_turn("", {"number": number})
        self._path = f"/calls/{turn.call_id}/"
        while turn.state != "ended":
            turn = await self._next_turn(*await self._move_after(turn))
        while self._playback.is_busy and not self.is_over:
            await asyncio.sleep(FRAME_SECONDS)

    async def hear_the_rest(self) -> None:
        """Records whatever the caller said too late for the line to act on it."""
        while self._inputs.has_more:
            if given := await self._take_input(inf):
                await self._post("overhear", given.body)

    def note_frame(self) -> None:
        """Notes when the line's words start and end, and if they are late. It is called for each frame."""
        now = self._tape.seconds
        if self._playback.is_speaking:
            self._turn_ended_seconds = now
            if self._unsaid:
                self._tape.write(PAYER, self._unsaid, now, self._waiting_since_seconds)
                self._unsaid = ""
                self._turn_started_seconds = now
                self._waiting_since_seconds = None
        if self._waiting_since_seconds is not None and now - self._waiting_since_seconds > LATE_SECONDS:
            self._link.note_lag(now - self._waiting_since_seconds)
        if not self._unsaid and self._playback.stalled_seconds > STALL_SECONDS:
            self._link.note_lag(self._playback.stalled_seconds)

    async def _move_after(self, turn: LineTurn) -> tuple[str, dict[str, Any]]:
        """Returns the action that follows a turn, and its body."""
        quiet_since = self._tape.seconds
        while True:
            if answer := await self._answer_to(turn):
                return answer.action, answer.body
            if self.is_over:
                return "hang-up", {}
            is_busy = self._playback.is_busy
            if turn.state == "hold" and not is_busy:
                return "listen", {}
            if is_busy or self._listener.utterance or self._inputs.has_more:
                quiet_since = self._tape.seconds
            cuts_in = turn.sound.cuts_in and not is_busy and self._listener.voiced_seconds > CUT_IN_SECONDS
            if cuts_in or self._tape.seconds - quiet_since > PATIENCE_SECONDS:
                return "say", NOTHING_HEARD
            await asyncio.sleep(FRAME_SECONDS)

    async def _answer_to(self, turn: LineTurn) -> Input | None:
        """Returns the caller's answer, if it has come. What the line misses is only recorded."""
        if turn.state == "menu" and self._listener.voiced_seconds > BARGE_IN_SECONDS:
            self._playback.stop()
        while (coming := self._inputs.coming) and not self._must_wait(coming, turn):
            is_missed = self._is_missed(coming, turn)
            if isinstance(coming, Utterance) and not is_missed:
                self._waiting_since_seconds = coming.end_seconds  # since recognition may be slow
            given = await self._take_input(
                inf if self.is_over else self._tape.seconds, turn.sound.takes_one_key
            )
            if not is_missed and (given or self._inputs.has_more):
                self._playback.stop()
            if given is None:
                return None
            if not is_missed:
                self._waiting_since_seconds = given.end_seconds
                return given
            await self._post("overhear", given.body)
        return None

    def _must_wait(self, coming: Key | Utterance, turn: LineTurn) -> bool:
        """Whether it is a text, which has no timing of its own, and so waits for the end of the turn."""
        is_text = isinstance(coming, Utterance) and coming.written is not None
        return is_text and turn.state != "hold" and self._playback.is_busy and not self.is_over

    def _is_missed(self, coming: Key | Utterance, turn: LineTurn) -> bool:
        """Whether it answers nothing: it came on hold, before the turn, or under a person's own words."""
        if turn.state == "hold":
            return True
        if isinstance(coming, Key) or coming.written is not None:
            return False
        if turn.state == "menu":
            return (
                bool(self._unsaid) and self._playback.is_busy
            ) or coming.end_seconds < self._turn_started_seconds
        is_talking = self._playback.is_busy and bool(turn.heard)
        return is_talking or coming.end_seconds < self._turn_ended_seconds - OVERLAP_SECONDS

    async def _take_input(self, now: float, takes_one_key: bool = False) -> Input | None:
        """Returns the next whole input, and adds it to the transcript."""
        given = await self._inputs.take(now, takes_one_key=takes_one_key)
        if given:
            follows_turn = bool(self._tape.lines) and self._tape.lines[-1].speaker == PAYER
            self._tape.write(
                AGENT, given.text, given.start_seconds, self._turn_ended_seconds if follows_turn else None
            )
        return given

    async def _next_turn(self, action: str, body: dict[str, Any]) -> LineTurn:
        """Returns the line's next turn, and starts to play it."""
        reply = await self._post(action, body)
        try:
            turn = LineTurn.model_validate(reply.data if reply and not reply.failed else None)
        except ValidationError:
            raise CallFailed("a fault broke the line") from None
        self._unsaid = "" if turn.sound.is_unspoken else turn.heard
        if not self._unsaid:
            self._waiting_since_seconds = None
        self._playback.start(self._unsaid, turn.sound)
        return turn

    async def _post(self, action: str, body: dict[str, Any]) -> Reply | None:
        headers = {"content-type": "application/json"}
        return await self._link.send(Request("POST", self._path + action, "", headers, to_json(body)))
