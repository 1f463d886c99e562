"""Speech to text, by Moonshine. It is quick on a short turn, which Whisper would pad to 30 s."""

import json
import threading
from typing import NamedTuple

import numpy as np
import soxr

from opseval.health.systems.voice.audio.models import MOONSHINE
from opseval.health.systems.voice.audio.sound import RATE, Samples

MODEL_RATE = 16_000
PADDING = RATE // 5  # samples of silence at the end, without which it may drop a last word
START = 1
END = 2
MOST_TOKENS_A_SECOND = 10  # it may repeat itself without end
TOKENS_IN_A_DIGIT = 3  # a comma, a space and the digit
STUCK_TOKENS = 8 * TOKENS_IN_A_DIGIT
EMPTY_CACHE = (0, 8, 1, 52)


class Recognized(NamedTuple):
    """Some words, and the mean likelihood of their tokens."""

    text: str
    confidence: float


class Recognizer:
    """The model, loaded. Several threads may use it at once."""

    def __init__(self) -> None:
        self._encoder = MOONSHINE.session("onnx/encoder_model_quantized.onnx")
        self._decoder = MOONSHINE.session("onnx/decoder_model_merged_quantized.onnx")
        self._cache_names = [each.name for each in self._decoder.get_inputs() if each.name.startswith("past")]
        vocabulary = json.loads(MOONSHINE.file("tokenizer.json").read_bytes())["model"]["vocab"]
        self._pieces = {token: piece for piece, token in vocabulary.items() if not piece.startswith("<")}

    def recognize(self, samples: Samples, abandoned: threading.Event | None = None) -> Recognized:
        """Returns the words in some speech. It stops early once they are `abandoned`."""
        audio = soxr.resample(np.pad(samples, (0, PADDING)), RATE, MODEL_RATE)
        (encoded,) = self._encoder.run(None, {"input_values": audio[None]})
        cache = {name: np.zeros(EMPTY_CACHE, np.float32) for name in self._cache_names}
        tokens = [START]
        surprises = []
        for step in range(int(MOST_TOKENS_A_SECOND * (1 + len(audio) / MODEL_RATE))):
            given = {
                "input_ids": [tokens[-1:]],
                "encoder_hidden_states": encoded,
                "use_cache_branch": [step > 0],
            }
            logits, *caches = self._decoder.run(None, given | cache)
            scores = logits[0, -1]
            if step == 0:
                scores[END] = -np.inf  # or it gives no words for speech that starts after a moment's silence
            tokens.append(int(scores.argmax()))
            surprises.append(np.log(np.exp(scores - scores.max()).sum()))
            if tokens[-1] == END or _is_stuck(tokens) or (abandoned and abandoned.is_set()):
                break
            # Only the first step gives the encoder's part.
            fresh = zip(self._cache_names, caches, strict=True)
            cache |= {name: each for name, each in fresh if step == 0 or ".decoder." in name}
        text = "".join(self._pieces.get(each, "") for each in tokens).replace("▁", " ").strip()
        is_whole = text and tokens[-1] == END
        return Recognized(text, float(np.exp(-np.mean(surprises))) if is_whole else 0)


def _is_stuck(tokens: list[int]) -> bool:
    """Whether the latest tokens only repeat a few."""
    return len(tokens) > STUCK_TOKENS and len(set(tokens[-STUCK_TOKENS:])) <= TOKENS_IN_A_DIGIT
