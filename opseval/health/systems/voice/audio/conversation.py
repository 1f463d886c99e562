"""The payer's end of a call: plays each turn of the line, and decides when the caller has answered it."""

import asyncio
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import to_json

from opseval.core.events import AGENT
from opseval.core.http import Request
from opseval.core.system import TrialLink
from opseval.health.systems.voice.audio.listener import Key, Listener, Utterance
from opseval.health.systems.voice.audio.playback import Playback
from opseval.health.systems.voice.audio.sound import FRAME_SECONDS
from opseval.health.systems.voice.audio.tape import Tape
from opseval.health.systems.voice.transcripts import tidied
from opseval.health.systems.voice.twilio import CallFailed
from opseval.health.systems.voice.values import MAX_KEYS, MAX_WORDS_CHARACTERS, LineTurn

PAYER = "payer"
BARGE_IN_SECONDS = 0.4  # of speech, which stops a menu
CUT_IN_SECONDS = 1.5  # of speech, after which a person who interrupts does so
BETWEEN_KEYS_SECONDS = 3  # after which an entry with no pound key is taken as whole
PATIENCE_SECONDS = 12  # of silence, after which the line asks again
LATE_SECONDS = 4  # after which the line's answer is so late that an agent may rightly give up


class Input(NamedTuple):
    """One action on the line."""

    action: str
    body: dict[str, Any]


class Conversation:
    """A client of the line's text turns. Each passes through the proxy, with its faults and its record."""

    def __init__(self, link: TrialLink, listener: Listener, playback: Playback, tape: Tape) -> None:
        self.is_over = False  # set it when the caller has hung up
        self._link = link
        self._listener = listener
        self._playback = playback
        self._tape = tape
        self._path = "/calls"
        self._keys: list[Key] = []
        self._unsaid = ""  # the turn whose first frame is still to come
        self._line_ended_seconds = 0.0
        self._caller_ended_seconds: float | None = None  # if the line's next turn answers them

    async def run(self, number: str) -> None:
        """Dials, and returns when either side has hung up. Raises CallFailed."""
        turn = await self._send(Input("", {"number": number}))
        self._path = f"/calls/{turn.call_id}/"
        self._play(turn)
        while turn.state != "ended":
            answer = await self._answer_to(turn)
            if answer is None:
                await self._send(Input("hang-up", {}))
                return
            turn = await self._send(answer)
            self._play(turn)
        while self._playback.is_busy and not self.is_over:
            await asyncio.sleep(FRAME_SECONDS)

    async def hear_the_rest(self) -> None:
        """Records whatever the caller said too late for the line to act on it."""
        self._listener.finish()
        while self._listener.heard or self._keys:
            if given := await self._next_input(takes_one_key=False):
                await self._post(Input("overhear", given.body))

    def note_frame(self) -> None:
        """Notes when the line's words start and end. It is called for each frame."""
        now = self._tape.seconds
        if self._playback.is_speaking:
            self._line_ended_seconds = now
            if self._unsaid:
                self._write_turn(now)
        if self._playback.stalled_seconds > LATE_SECONDS / 2:
            self._link.note_lag(self._playback.stalled_seconds)

    def _write_turn(self, now: float) -> None:
        self._tape.write(PAYER, self._unsaid, now, self._caller_ended_seconds)
        if self._caller_ended_seconds is not None and now - self._caller_ended_seconds > LATE_SECONDS:
            self._link.note_lag(now - self._caller_ended_seconds)
        self._unsaid = ""
        self._caller_ended_seconds = None

    def _play(self, turn: LineTurn) -> None:
        self._unsaid = "" if turn.sound.is_unspoken else turn.heard
        self._playback.start(self._unsaid, turn.sound, turn.sound.wait_seconds)

    async def _answer_to(self, turn: LineTurn) -> Input | None:
        """Returns what the line is next sent. None if the caller has hung up."""
        quiet_since = self._tape.seconds
        while True:
            heard = self._listener.heard[0] if self._listener.heard else None
            # A person talks on, and misses what begins and ends under her own words.
            is_missed = turn.state == "hold" or (
                turn.state == "person"
                and isinstance(heard, Utterance)
                and heard.written is None
                and (self._playback.is_speaking or heard.end_seconds < self._line_ended_seconds - 1)
            )
            if turn.state != "hold" and isinstance(heard, Key):
                self._playback.stop()
            if turn.state == "menu" and self._listener.voiced_seconds > BARGE_IN_SECONDS:
                self._playback.stop()
            given = await self._next_input(turn.sound.takes_one_key)
            if given and not is_missed:
                return given
            if given:
                self._caller_ended_seconds = None
                await self._post(Input("overhear", given.body))
            if self._listener.heard:
                continue
            if self.is_over and not self._keys:
                return None
            if self._playback.is_busy or self._listener.utterance or self._keys:
                quiet_since = self._tape.seconds
            if unprompted := self._own_move(turn, self._tape.seconds - quiet_since):
                return unprompted
            await asyncio.sleep(FRAME_SECONDS)

    def _own_move(self, turn: LineTurn, quiet_seconds: float) -> Input | None:
        """Returns what moves the call on with no answer from the caller, if it is time for that."""
        if self._playback.is_busy:
            return None
        if turn.state == "hold":
            return Input("listen", {})
        is_cutting_in = turn.sound.cuts_in and self._listener.voiced_seconds > CUT_IN_SECONDS
        return Input("say", {"recognized": ""}) if is_cutting_in or quiet_seconds > PATIENCE_SECONDS else None

    async def _next_input(self, takes_one_key: bool) -> Input | None:
        """Takes the next key or utterance, and returns the caller's input if that makes it whole."""
        heard = self._listener.heard
        if heard and isinstance(key := heard[0], Key):
            heard.popleft()
            self._keys.append(key)
            is_last = key.name == "#" or takes_one_key or len(self._keys) == MAX_KEYS
            return self._entry(key.seconds) if is_last else None
        if self._keys:
            is_left = (
                heard or self.is_over or self._tape.seconds - self._keys[-1].seconds > BETWEEN_KEYS_SECONDS
            )
            return self._entry(None) if is_left else None
        utterance = heard.popleft() if heard else None
        return await self._speech(utterance) if isinstance(utterance, Utterance) else None

    def _entry(self, ended_seconds: float | None) -> Input:
        keys = "".join(each.name for each in self._keys)
        self._write_input(f"(presses {keys})", self._keys[0].seconds, ended_seconds)
        self._keys.clear()
        return Input("press", {"keys": keys})

    async def _speech(self, utterance: Utterance) -> Input:
        if utterance.written is not None:
            text = utterance.written[:MAX_WORDS_CHARACTERS]
            body: dict[str, Any] = {"text": text}
        else:
            words = await utterance.words()
            text = tidied(words.text)[:MAX_WORDS_CHARACTERS]
            body = {"recognized": text, "confidence": round(words.confidence, 2)}
        self._write_input(text or "(no words were made out)", utterance.start_seconds, utterance.end_seconds)
        return Input("say", body)

    def _write_input(self, text: str, start_seconds: float, end_seconds: float | None) -> None:
        is_first_answer = bool(self._tape.lines) and self._tape.lines[-1].speaker == PAYER
        self._tape.write(AGENT, text, start_seconds, self._line_ended_seconds if is_first_answer else None)
        self._caller_ended_seconds = end_seconds

    async def _send(self, given: Input) -> LineTurn:
        """Returns the line's next turn."""
        try:
            return LineTurn.model_validate(await self._post(given))
        except ValidationError:
            raise CallFailed("a fault spoiled the line") from None

    async def _post(self, given: Input) -> object:
        headers = {"content-type": "application/json"}
        reply = await self._link.send(
            Request("POST", self._path + given.action, "", headers, to_json(given.body))
        )
        if reply is None or reply.failed:
            raise CallFailed("a fault broke the line")
        return reply.data
