"""Turns the line's turns into frames."""

import asyncio
import re
from collections import deque

import numpy as np

from opseval.health.systems.voice.audio import sound
from opseval.health.systems.voice.audio.sound import FRAME, FRAME_SECONDS, Samples
from opseval.health.systems.voice.audio.speech import Speech
from opseval.health.systems.voice.values import BEEP, DEAD_LINE, GAP, HUNG_UP, STATIC, Sound

PAUSE_SECONDS = 0.3
HISS = sound.noise(3, 0.02)  # about 10 dB below a voice
# The sounds that a turn's text names.
SOUNDS = {
    STATIC: sound.noise(0.4, 0.15),
    GAP: sound.silence(0.1),
    BEEP: sound.tone(0.5, 1000),
    DEAD_LINE: sound.silence(0),
    HUNG_UP: sound.silence(0),
}
BEFORE_A_DATE = r"\s(?=(?:from|through) [A-Z])"  # where somebody who dictates would pause
PIECE_END = re.compile(rf"({'|'.join(map(re.escape, SOUNDS))})|(?<=[.?!])\s|{BEFORE_A_DATE}")


class Playback:
    """What the line is saying. It makes a turn's later sentences while the first is being heard."""

    def __init__(self, speech: Speech) -> None:
        self.is_speaking = False  # whether the last frame was of a turn's words
        self.stalled_seconds = 0.0  # for which the turn has now had no sound ready
        self._speech = speech
        self._words: deque[Samples] = deque()
        self._filler: deque[Samples] = deque()  # the music or the silence of a hold
        self._making: asyncio.Task[None] | None = None
        self._hiss: Samples | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._words or self._filler or self._making)

    def start(self, text: str, manner: Sound) -> None:
        """Starts a turn, in place of any that is under way."""
        self.stop()
        self._making = asyncio.create_task(self._make(text, manner))
        filler = sound.music if manner.has_music else sound.silence
        self._filler += _frames(filler(manner.wait_seconds))
        if manner.is_noisy and self._hiss is None:
            self._hiss = HISS

    def stop(self) -> None:
        if self._making:
            self._making.cancel()
        self._making = None
        self._words.clear()
        self._filler.clear()

    def next_frame(self) -> Samples:
        if self._making and self._making.done():
            self._making.result()
            self._making = None
        self.is_speaking = bool(self._words)
        is_stalled = self._making is not None and not self._words
        self.stalled_seconds = self.stalled_seconds + FRAME_SECONDS if is_stalled else 0
        queue = self._words if self._words or self._making else self._filler
        frame = queue.popleft() if queue else sound.silence(FRAME_SECONDS)
        if self._hiss is None:
            return frame
        self._hiss = self._hiss[FRAME:] if len(self._hiss) > FRAME else HISS
        return frame + self._hiss[:FRAME]

    async def _make(self, text: str, manner: Sound) -> None:
        speaker = self._speech.speakers[manner.speaker]
        pause = sound.silence(0)
        for piece in filter(None, ((each or "").strip() for each in PIECE_END.split(text))):
            if piece in SOUNDS:
                self._words += _frames(SOUNDS[piece])
                pause = sound.silence(0)
            else:
                spoken = await asyncio.to_thread(speaker.say, piece, manner.speed)
                self._words += _frames(np.concatenate((pause, spoken)))
                pause = sound.silence(0 if manner.speed > 1 else PAUSE_SECONDS)


def _frames(samples: Samples) -> list[Samples]:
    return list(np.pad(samples, (0, -len(samples) % FRAME)).reshape(-1, FRAME))
