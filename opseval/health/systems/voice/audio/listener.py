"""Turns the caller's frames into keys and utterances."""

import asyncio
import threading
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from opseval.health.systems.voice.audio.keypad import Keypad
from opseval.health.systems.voice.audio.recognizer import Recognized, Recognizer
from opseval.health.systems.voice.audio.sound import FRAME_SECONDS, Samples, loudness

MIN_LOUDNESS = 0.004
ABOVE_BACKGROUND = 2.5  # times as loud as the quietest frame of late
BACKGROUND_FRAMES = 150
LEAD_IN_FRAMES = 3
MIN_VOICED_SECONDS = 0.12  # anything shorter is a click, or the edge of a tone
PAUSE_SECONDS = 0.24  # after which recognition starts, in case that was all
END_SECONDS = 0.9  # of silence, after which the caller has finished
MIN_PART_SECONDS = 5  # a shorter part is recognized again with what follows, since a lone word is misheard
MAX_PART_SECONDS = 15
MAX_SECONDS = 60


@dataclass
class Utterance:
    """What the caller said between two silences. It is recognized in parts, while they are still speaking."""

    start_seconds: float
    end_seconds: float
    voiced_seconds: float = 0
    parts: list[asyncio.Future[Recognized]] = field(default_factory=list)
    written: str | None = None  # its exact words, if the caller gave them as text

    async def words(self) -> Recognized:
        parts = [await asyncio.shield(each) for each in self.parts]
        return Recognized(" ".join(each.text for each in parts), min(each.confidence for each in parts))


@dataclass(frozen=True)
class Key:
    """A key that the caller pressed."""

    name: str
    seconds: float


class Listener:
    """Hears one call. Each key and each finished utterance goes into `heard`."""

    def __init__(self, recognizer: Recognizer) -> None:
        self.heard: deque[Key | Utterance] = deque()
        self.utterance: Utterance | None = None  # the one under way
        self._recognizer = recognizer
        self._keypad = Keypad()
        self._levels = deque([0.0], BACKGROUND_FRAMES)
        self._frames: list[Samples] = []  # of the part under way
        self._guess: asyncio.Future[Recognized] | None = None  # that part's words, if no more is said
        self._abandoned = threading.Event()  # which stops the work on that guess

    @property
    def voiced_seconds(self) -> float:
        """For how long the caller has now been speaking."""
        return self.utterance.voiced_seconds if self.utterance else 0

    def hear(self, frame: Samples, seconds: float) -> None:
        if key := self._keypad.hear(frame):
            self.finish()
            self.heard.append(Key(key, seconds))
        if self._keypad.is_sounding:
            return
        level = loudness(frame)
        self._levels.append(level)
        if level > MIN_LOUDNESS and level > ABOVE_BACKGROUND * min(self._levels):
            self._hear_voice(seconds)
        self._frames.append(frame)
        if self.utterance:
            self._go_on(self.utterance, seconds)
        else:
            del self._frames[:-LEAD_IN_FRAMES]

    def finish(self) -> None:
        """Ends the utterance under way, if there is one."""
        utterance = self.utterance
        if utterance and utterance.voiced_seconds >= MIN_VOICED_SECONDS:
            utterance.parts.append(self._guess or self._recognize())
            self.heard.append(utterance)
        self.utterance = None
        self._guess = None
        self._frames.clear()

    def _hear_voice(self, seconds: float) -> None:
        self.utterance = self.utterance or Utterance(seconds, seconds)
        self.utterance.end_seconds = seconds
        self.utterance.voiced_seconds += FRAME_SECONDS
        part_seconds = len(self._frames) * FRAME_SECONDS
        if part_seconds >= (MIN_PART_SECONDS if self._guess else MAX_PART_SECONDS):
            self.utterance.parts.append(self._guess or self._recognize())
            del self._frames[: -LEAD_IN_FRAMES if self._guess else None]
        elif self._guess:
            self._abandoned.set()
        self._guess = None

    def _go_on(self, utterance: Utterance, seconds: float) -> None:
        quiet_seconds = seconds - utterance.end_seconds
        if quiet_seconds >= END_SECONDS or seconds - utterance.start_seconds >= MAX_SECONDS:
            self.finish()
        elif quiet_seconds >= PAUSE_SECONDS and utterance.voiced_seconds >= MIN_VOICED_SECONDS:
            self._guess = self._guess or self._recognize()

    def _recognize(self) -> asyncio.Future[Recognized]:
        self._abandoned = threading.Event()
        return asyncio.ensure_future(
            asyncio.to_thread(self._recognizer.recognize, np.concatenate(self._frames), self._abandoned)
        )
