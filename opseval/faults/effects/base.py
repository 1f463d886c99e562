"""The two kinds of effect: on traffic as it passes, and on data as the chart is built."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol

from opseval.formats.fhir.resources import Json
from opseval.formats.http import Reply, Request
from opseval.models import Frozen

When = Literal["before-commit", "after-commit"]


class Target(Protocol):
    """What an effect may ask of the system that a request is for."""

    def refuse(self, request: Request, status: int, message: str) -> Reply: ...
    def revoke(self, request: Request) -> bool: ...


@dataclass(frozen=True)
class Moment:
    request: Request
    system: Target
    chance: float  # from 0 to 1, the same whenever this seed meets this attempt


@dataclass(frozen=True)
class Acted:
    """With no reply, the request goes on to the system. `skip_seconds` is world time left out."""

    reply: Reply | None = None
    skip_seconds: float = 0


class Effect(Frozen):
    """Its fields are its keys in a fault file, and its docstring is its description."""


class TrafficEffect(Effect):
    moments: ClassVar[tuple[When, ...]] = ("before-commit", "after-commit")

    @abstractmethod
    def act(self, moment: Moment) -> Acted | None:
        """None when there is nothing to act on, which uses up none of the trigger's tries."""


class DataEffect(Effect):
    @abstractmethod
    def transform(self, resource: Json) -> list[Json]:
        """What takes the resource's place. It must not change its argument, nor lose a fact."""
