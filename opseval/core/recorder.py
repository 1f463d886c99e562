"""Writes a history: numbers each event, stamps it, and keeps secrets out of it."""

from typing import Any, Protocol, TypeVar

from pydantic import BaseModel

from opseval.core.events import Event, History
from opseval.core.models import well_formed
from opseval.core.secrets import Secrets
from opseval.core.shortening import shortened

Recorded = TypeVar("Recorded", bound=Event)
STAMPS = ("kind", "number", "seconds", "world_seconds")
TEXTLESS = frozenset({type(None), bool, int, float})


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
        """Cuts the long texts in the requests, changes and replies, so that they share about 4 MB."""
        self._events = shortened(self._events)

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
