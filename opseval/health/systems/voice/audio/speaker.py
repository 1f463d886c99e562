"""Text to speech, by Piper."""

import json
import re
from functools import lru_cache

import numpy as np
import soxr
from piper import PiperVoice, SynthesisConfig
from piper.config import PiperConfig

from opseval.health.formats import speech
from opseval.health.systems.voice.audio.models import PIPER
from opseval.health.systems.voice.audio.sound import RATE, Samples, silence

LEVEL = 0.5  # of the loudest sample
QUIET = 0.02  # below which the ends of a phrase are cut off
EDGE = RATE // 20  # samples that are kept beyond those ends
PHRASES_KEPT = 256
DIGIT = f"(?:{'|'.join(speech.ONES[:10])})"
DIGITS = re.compile(rf"\b({DIGIT}(?: {DIGIT})+)\b")
# How a person reads what the voice would otherwise misread.
READINGS = (
    (r"[\[\]]", " "),  # which would mark phonemes
    (r"\bA (?=as in|is star)", "[[ ˈeɪ ]] "),  # noqa: RUF001 - the letter's name, in phonemes
    (r"two thousand ((?:twen|thir|for)ty(?:-\w+)?)\.?$", r"twenty \1."),
)


class Speaker:
    """One voice, loaded. It keeps its latest phrases, so that the line's fixed ones are made once."""

    def __init__(self, name: str) -> None:
        path = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
        config = PiperConfig.from_dict(json.loads(PIPER.file(f"{path}.json").read_bytes()))
        self._voice = PiperVoice(session=PIPER.session(path), config=config)
        self._phrase = lru_cache(PHRASES_KEPT)(self._make_phrase)

    def say(self, text: str, speed: float = 1) -> Samples:
        """Returns a sentence's sound. The voice may slur a digit in a long number, so each is a phrase."""
        sounds = [silence(0)]
        for part in DIGITS.split(text):
            if DIGITS.fullmatch(part):
                *first, last = part.split()
                sounds += (
                    self._phrase(each, speed) for each in (*(f"{digit}," for digit in first), f"{last}.")
                )
            elif re.search(r"\w", part):
                sounds.append(self._phrase(part.strip(), speed))
        return np.concatenate(sounds)

    def synthesize(self, text: str, config: SynthesisConfig) -> Samples:
        """Returns a text's sound, with no silence at its ends."""
        chunks = (each.audio_float_array for each in self._voice.synthesize(text, config))
        made = np.concatenate([silence(0), *chunks])
        samples: Samples = soxr.resample(LEVEL * made, self._voice.config.sample_rate, RATE)
        (loud,) = np.nonzero(np.abs(samples) > QUIET)
        return samples[max(0, loud[0] - EDGE) : loud[-1] + EDGE] if len(loud) else silence(0)

    def _make_phrase(self, text: str, speed: float) -> Samples:
        for pattern, reading in READINGS:
            text = re.sub(pattern, reading, text)
        # With no noise, the same words always sound the same.
        return self.synthesize(text, SynthesisConfig(length_scale=1 / speed, noise_scale=0, noise_w_scale=0))
