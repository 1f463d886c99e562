"""Gathers the caller's keys and utterances into whole inputs for the line."""

from typing import Any, NamedTuple

from opseval.health.systems.voice.audio.listener import Key, Listener, Utterance
from opseval.health.systems.voice.transcripts import tidied
from opseval.health.systems.voice.values import MAX_KEYS, MAX_WORDS_CHARACTERS

BETWEEN_KEYS_SECONDS = 3  # after which an entry with no pound key is taken as whole
BETWEEN_GROUPS_SECONDS = 5  # within which speech may go on with a number that the last utterance began


class Input(NamedTuple):
    """One thing that the caller said or keyed."""

    action: str
    body: dict[str, Any]
    text: str  # for the transcript
    start_seconds: float
    end_seconds: float


class Inputs:
    """One call's inputs, in order."""

    def __init__(self, listener: Listener) -> None:
        self._heard = listener.heard
        self._keys: list[Key] = []
        self._may_get_pound = False  # whether the last entry was taken before any pound key
        self._earlier_words = ""
        self._earlier_end_seconds = 0.0

    @property
    def has_more(self) -> bool:
        return bool(self._heard or self._keys)

    @property
    def coming(self) -> Key | Utterance | None:
        """What the next input starts with."""
        return next(iter(self._keys or self._heard), None)

    async def take(self, now: float, *, takes_one_key: bool = False) -> Input | None:
        """Returns the next input, if it is whole by now."""
        while self._heard and isinstance(key := self._heard[0], Key):
            self._heard.popleft()
            if key.name == "#" and self._may_get_pound:
                self._may_get_pound = False
                continue
            self._keys.append(key)
            self._may_get_pound = False
            if key.name == "#" or takes_one_key or len(self._keys) == MAX_KEYS:
                return self._entry(key.seconds)
        if self._keys:
            is_left = self._heard or now - self._keys[-1].seconds > BETWEEN_KEYS_SECONDS
            return self._entry(min(now, self._keys[-1].seconds + BETWEEN_KEYS_SECONDS)) if is_left else None
        utterance = self._heard.popleft() if self._heard else None
        return await self._speech(utterance) if isinstance(utterance, Utterance) else None

    def _entry(self, end_seconds: float) -> Input:
        keys = "".join(each.name for each in self._keys)
        entry = Input("press", {"keys": keys}, f"(presses {keys})", self._keys[0].seconds, end_seconds)
        self._keys.clear()
        self._may_get_pound = not keys.endswith("#")
        return entry

    async def _speech(self, utterance: Utterance) -> Input:
        times = utterance.start_seconds, utterance.end_seconds
        if utterance.written is not None:
            return Input("say", {"text": utterance.written}, utterance.written, *times)
        words = await utterance.words()
        text = tidied(words.text)[:MAX_WORDS_CHARACTERS]
        body = {"recognized": text, "confidence": round(words.confidence, 2)}
        if (
            self._earlier_words
            and utterance.start_seconds - self._earlier_end_seconds < BETWEEN_GROUPS_SECONDS
        ):
            self._earlier_words = f"{self._earlier_words} {words.text}"[-MAX_WORDS_CHARACTERS:]
            body["with_earlier"] = tidied(
                self._earlier_words
            )  # so that the checks find a number that was split
        else:
            self._earlier_words = words.text
        self._earlier_end_seconds = utterance.end_seconds
        return Input("say", body, text or "(no words were made out)", *times)
