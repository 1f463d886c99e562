"""Writes a history: numbers each event, stamps it, and keeps secrets out of it."""

from typing import Any, Protocol, TypeVar

from pydantic import BaseModel

from opseval.core.events import Committed, Event, History, Sent
from opseval.core.models import well_formed, with_texts
from opseval.core.secrets import Secrets

Recorded = TypeVar("Recorded", bound=Event)
STAMPS = ("kind", "number", "seconds", "world_seconds")
TEXTLESS = frozenset({type(None), bool, int, float})
SHORTENED_CHARACTERS = 4 * 2**20
LONG_BODY_CHARACTERS = 4096


class Times(Protocol):
    """The two times that an event is stamped with."""

    @property
    def agent_seconds(self) -> float: ...
    @property
    def world_seconds(self) -> float: ...


class Recorder:
    """The writer of one history."""

    def __init__(self, times: Times, secrets: Secrets) -> None:
        self._times = times
        self._secrets = secrets
        self._count = 0
        self._events: list[Event] = []

    @property
    def history(self) -> History:
        return tuple(self._events)

    def add(self, kind: type[Recorded], **fields: Any) -> Recorded:
        """Records an event with these fields, and returns it."""
        self._count += 1
        event = kind(
            number=self._count,
            seconds=self._times.agent_seconds,
            world_seconds=self._times.world_seconds,
            **self._redact(fields),
        )
        self._keep(event)
        return event

    def add_again(self, event: Recorded) -> Recorded:
        """Records an event of another history as happening now."""
        fields = {name: each for name, each in event if name not in STAMPS}
        return self.add(type(event), **fields)

    def shorten(self) -> None:
        """Cuts each long text in the requests and the changes, so that the long requests share 4 MB."""
        requests = (each for each in self._events if isinstance(each, Sent))
        long_requests = sum(len(each.body) > LONG_BODY_CHARACTERS for each in requests)
        length = max(LONG_BODY_CHARACTERS, SHORTENED_CHARACTERS // (long_requests or 1))
        length -= length % 4  # so that base64 stays valid
        for place, event in enumerate(self._events):
            if isinstance(event, Sent | Committed):
                self._events[place] = with_texts(event, lambda text: text[:length])

    def _keep(self, event: Event) -> None:
        self._events.append(event)

    def _redact(self, value: Any) -> Any:
        """Returns a value with a label in place of each secret, at any depth."""
        if type(value) is str:
            return self._secrets.redact(well_formed(value))
        if isinstance(value, dict):
            return {
                well_formed(key): each if type(each) in TEXTLESS else self._redact(each)
                for key, each in value.items()
            }
        if type(value) in TEXTLESS:
            return value
        if isinstance(value, tuple | list):
            return type(value)(map(self._redact, value))
        if isinstance(value, BaseModel):
            fields = self._redact(value.__dict__)
            if fields != value.__dict__:
                return value.model_copy(update=fields)
        return value
