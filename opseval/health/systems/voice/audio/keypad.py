"""The tones of a telephone's keys, after ITU-T Q.23: each key is one low pitch and one high one."""

import numpy as np

from opseval.health.systems.voice.audio.sound import FRAME, RATE, Samples, loudness, silence, tone

ROWS_HERTZ = (697, 770, 852, 941)
COLUMNS_HERTZ = (1209, 1336, 1477)
KEYS = "123456789*0#"  # row by row
PAUSES_SECONDS = {"w": 0.5, "W": 1}  # as Twilio writes them among digits
TONE_SECONDS = 0.1
MIN_LOUDNESS = 0.005
MIN_SHARE = 0.7  # of a window's energy, in the two pitches together
MIN_SHARE_OF_EACH = 0.1
WINDOWS_TO_PRESS = 3  # which a tone of 40 ms fills, and no vowel does
WINDOWS_TO_RELEASE = 2
HOP = FRAME // 2
_WAVES = np.exp(-2j * np.pi * np.outer((*ROWS_HERTZ, *COLUMNS_HERTZ), np.arange(FRAME)) / RATE)


def tones_of(digits: str) -> Samples:
    """Returns the sound of pressing some keys."""
    parts = [silence(0)]
    for digit in digits:
        if digit in PAUSES_SECONDS:
            parts.append(silence(PAUSES_SECONDS[digit]))
        else:
            row, column = divmod(KEYS.index(digit), len(COLUMNS_HERTZ))
            parts += (tone(TONE_SECONDS, ROWS_HERTZ[row], COLUMNS_HERTZ[column]), silence(TONE_SECONDS))
    return np.concatenate(parts)


class Keypad:
    """Finds the keys that are pressed in a stream of frames."""

    def __init__(self) -> None:
        self._last_half = silence(HOP / RATE)
        self._key: str | None = None  # that the latest windows have had
        self._windows = 0
        self._down: str | None = None

    @property
    def is_sounding(self) -> bool:
        """Whether a key is down."""
        return self._down is not None

    def hear(self, frame: Samples) -> str:
        """Returns the key that goes down in this frame, or an empty text."""
        found = [_key_in(np.concatenate((self._last_half, frame[:HOP]))), _key_in(frame)]
        self._last_half = frame[HOP:]
        pressed = ""
        for key in found:
            self._windows = self._windows + 1 if key == self._key else 1
            self._key = key
            if key is None and self._windows >= WINDOWS_TO_RELEASE:
                self._down = None
            elif key and key != self._down and self._windows >= WINDOWS_TO_PRESS:
                self._down = key
                pressed = key
        return pressed


def _key_in(window: Samples) -> str | None:
    level = loudness(window)
    if level < MIN_LOUDNESS:
        return None
    shares = 2 * np.abs(_WAVES @ window) ** 2 / (FRAME * level) ** 2
    rows = shares[: len(ROWS_HERTZ)]
    columns = shares[len(ROWS_HERTZ) :]
    if rows.max() + columns.max() < MIN_SHARE or min(rows.max(), columns.max()) < MIN_SHARE_OF_EACH:
        return None
    return KEYS[int(rows.argmax()) * len(COLUMNS_HERTZ) + int(columns.argmax())]
