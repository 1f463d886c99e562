"""A call's recording, with its transcript."""

from opseval.core.base64_text import encode
from opseval.core.events import SpokenLine
from opseval.health.systems.voice.audio.sound import RATE, Samples, from_mu_law, to_mp3, to_mu_law

MAX_RECORDED_SECONDS = 30 * 60


class Tape:
    """Both sides of a call, mixed. Its length so far is the call's clock."""

    def __init__(self) -> None:
        self.lines: list[SpokenLine] = []
        self._sound = bytearray()
        self._samples = 0

    @property
    def seconds(self) -> float:
        return self._samples / RATE

    def add(self, frame: Samples) -> None:
        self._samples += len(frame)
        if self.seconds <= MAX_RECORDED_SECONDS:
            self._sound += to_mu_law(frame)

    def write(self, speaker: str, text: str, seconds: float, since_seconds: float | None) -> None:
        """Adds a line that starts at `seconds`. It answers one that ended at `since_seconds`."""
        delay = None if since_seconds is None else round(seconds - since_seconds, 2)
        self.lines.append(
            SpokenLine(seconds=round(seconds, 2), speaker=speaker, text=text, delay_seconds=delay)
        )

    def mp3_base64(self) -> str:
        return encode(to_mp3(from_mu_law(bytes(self._sound)))) if self._sound else ""
