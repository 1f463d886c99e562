"""Records what an agent prints, in pieces that are small enough to search for secrets without delay."""

from opseval.core.events import Logged
from opseval.core.recorder import Recorder
from opseval.core.secrets import Secrets, without_own_secrets

PIECE_CHARACTERS = 64 * 1024
LONGEST_SECRET = 9 * 1024  # a JWT may be about this long
CUT_STEP = 701
PROMPT_EVENTS = 2000  # after this many, only whole pieces are recorded, so that a flood makes few events


class AgentLog:
    """One trial's log. An event holds whole lines, unless a line is longer than a piece."""

    def __init__(self, recorder: Recorder, secrets: Secrets) -> None:
        self._recorder = recorder
        self._secrets = secrets
        self._pending = ""
        self._events = 0

    def write(self, text: str) -> None:
        pending = self._pending + text
        start = 0
        while len(pending) - start > PIECE_CHARACTERS + 2 * LONGEST_SECRET:
            end = pending.rfind("\n", start, start + PIECE_CHARACTERS) + 1
            end = end or self._cut_between_secrets(pending, start + PIECE_CHARACTERS)
            self._record(pending[start:end])
            start = end
        if self._events < PROMPT_EVENTS and "\n" in text:
            end = max(start, pending.rfind("\n") + 1)
            self._record(pending[start:end])
            start = end
        self._pending = pending[start:]

    def flush(self) -> None:
        self._record(self._pending)
        self._pending = ""

    def _record(self, text: str) -> None:
        if text:
            self._events += 1
            self._recorder.add(Logged, text=self._redacted(text))

    def _redacted(self, text: str) -> str:
        return without_own_secrets(self._secrets.redact(text))

    def _cut_between_secrets(self, text: str, near: int) -> int:
        """Returns a place at or after `near` where a cut hides no secret from the search."""
        for place in range(near, near + LONGEST_SECRET, CUT_STEP):
            before = text[place - LONGEST_SECRET : place]
            after = text[place : place + LONGEST_SECRET]
            if self._redacted(before) + self._redacted(after) == self._redacted(before + after):
                return place
        return near
