"""Telephone sound: 8,000 samples a second, each from -1 to 1, in frames of 20 ms."""

import io
from functools import cache

import numpy as np
import soundfile
from numpy.typing import NDArray

Samples = NDArray[np.float32]

RATE = 8000
FRAME = 160  # samples
FRAME_SECONDS = FRAME / RATE
MU_LAW = {"format": "RAW", "subtype": "ULAW"}
CHORDS_HERTZ = ((262, 330, 392), (220, 262, 330), (175, 220, 262), (196, 247, 294))
NOTE_SECONDS = 0.25


def silence(seconds: float) -> Samples:
    return np.zeros(round(seconds * RATE), np.float32)


def tone(seconds: float, *hertz: float, level: float = 0.2) -> Samples:
    """Returns the sum of some sine waves, each of this amplitude."""
    times = np.arange(round(seconds * RATE)) / RATE
    waves = np.sin(2 * np.pi * np.outer(hertz, times))
    return np.asarray(level * waves.sum(axis=0), np.float32)


def noise(seconds: float, level: float) -> Samples:
    """Returns white noise of this loudness. It is the same each time."""
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE)).astype(np.float32)


def music(seconds: float) -> Samples:
    return np.resize(_tune(), round(seconds * RATE))


def loudness(samples: Samples) -> float:
    """Returns the root of their mean square."""
    return float(np.sqrt(samples @ samples / len(samples)))


def to_mu_law(samples: Samples) -> bytes:
    """Returns them in G.711, at a byte each."""
    return _mu_law_codes()[(np.clip(samples, -1, 1) * 32767).astype(np.int32) + 32768].tobytes()


def from_mu_law(content: bytes) -> Samples:
    return _mu_law_values()[np.frombuffer(content, np.uint8)]


def to_mp3(samples: Samples) -> bytes:
    """Returns a file that any browser plays."""
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", RATE, 1, format="MP3", compression_level=0.6) as mp3:
        for start in range(0, len(samples), RATE):
            mp3.write(samples[start : start + RATE])
    return file.getvalue()


@cache
def _tune() -> Samples:
    fading = np.linspace(1, 0, round(NOTE_SECONDS * RATE), dtype=np.float32)
    notes = (hertz for chord in CHORDS_HERTZ for hertz in (*chord, chord[1]))
    return np.concatenate([tone(NOTE_SECONDS, each, 2 * each, level=0.06) * fading for each in notes])


# Each way is a table, since a call converts a hundred frames a second.
@cache
def _mu_law_codes() -> NDArray[np.uint8]:
    file = io.BytesIO()
    soundfile.write(file, np.arange(-32768, 32768).astype(np.int16), RATE, **MU_LAW)
    return np.frombuffer(file.getvalue(), np.uint8)


@cache
def _mu_law_values() -> Samples:
    values: Samples
    values, _ = soundfile.read(
        io.BytesIO(bytes(range(256))), samplerate=RATE, channels=1, dtype="float32", **MU_LAW
    )
    return values
