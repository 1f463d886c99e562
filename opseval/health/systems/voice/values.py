"""What the line and its audio share: a turn with its sound, and what the history keeps of a message."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from opseval.core.models import Frozen
from opseval.health.systems.phone.turns import CallerInput
from opseval.health.values import HealthChange

MAX_WORDS_CHARACTERS = 2000
MAX_KEYS = 100
MIN_CONFIDENCE = 0.6  # clear speech gets 0.75 or more
# Sounds, as a turn's text names them.
STATIC = "(static)"
GAP = "(gap)"
BEEP = "(beep)"
DEAD_LINE = "(The line goes dead.)"
HUNG_UP = "(You hang up.)"


# A way in which a fault makes the line behave.
class Trouble(StrEnum):
    NOISE = "noise"
    LOST_PACKETS = "lost-packets"
    FAST_TALKER = "fast-talker"
    ANNOUNCEMENTS = "announcements"
    LONG_SILENCE = "long-silence"
    INTERRUPTION = "interruption"
    LATE_DROP = "late-drop"
    VOICEMAIL = "voicemail"


class Troubles(set[Trouble]):
    """Those that one trial's line has."""


class Sound(Frozen):
    """How a turn sounds, and how the line listens after it."""

    speaker: Literal["menu", "first", "second"] = "menu"
    speed: float = 1
    is_noisy: bool = False
    has_music: bool = True  # on hold
    is_unspoken: bool = False  # it only says that a hold goes on
    wait_seconds: float = 0  # of real time on hold, after its words
    takes_one_key: bool = False
    cuts_in: bool = False


class LineTurn(Frozen):
    """A turn, as the line's reply has it."""

    call_id: str
    state: Literal["menu", "hold", "person", "ended"]
    heard: str
    sound: Sound


@dataclass(frozen=True)
class RecognizedInput(CallerInput):
    """What opseval made of the caller's speech, which may not be what they said."""

    confidence: float | None = None  # None for silence

    @property
    def is_unclear(self) -> bool:
        return self.confidence is not None and self.confidence < MIN_CONFIDENCE


class MessageLeft(HealthChange):
    """A message on a voicemail that nobody is known to own."""

    kind: Literal["voicemail"] = "voicemail"
    text: str

    @property
    def summary(self) -> str:
        return f"a message on a voicemail: {self.text}"
