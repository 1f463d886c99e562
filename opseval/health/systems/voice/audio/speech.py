"""The models that all of a process's calls share."""

import threading
from dataclasses import dataclass
from functools import cache

from opseval.health.formats.speech import spell
from opseval.health.systems.voice.audio.recognizer import Recognizer
from opseval.health.systems.voice.audio.speaker import Speaker

VOICES = {"menu": "ljspeech", "first": "john", "second": "ljspeech"}
_loading = threading.Lock()


@dataclass(frozen=True)
class Speech:
    """A recognizer, and a voice for each who speaks on the line."""

    recognizer: Recognizer
    speakers: dict[str, Speaker]


def load_speech() -> Speech:
    """Returns the models. The first call fetches any that the cache lacks, and takes seconds."""
    with _loading:
        return _loaded()


@cache
def _loaded() -> Speech:
    by_name = {name: Speaker(name) for name in dict.fromkeys(VOICES.values())}
    for speaker in by_name.values():  # so that no number waits for its digits to be made
        for last in "0123456789":
            speaker.say(spell(f"{last}{last}"))
    return Speech(Recognizer(), {who: by_name[name] for who, name in VOICES.items()})
