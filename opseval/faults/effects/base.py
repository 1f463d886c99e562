"""The kinds of effect: on traffic as it passes, and on data as the chart is built."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol

from opseval.formats.fhir.resources import Json
from opseval.formats.http import Reply, Request
from opseval.history.events import Bars
from opseval.history.operations import Call
from opseval.history.values import Edited
from opseval.models import Frozen
from opseval.world.clock import Clock, Pace
from opseval.world.world import World

When = Literal["before-commit", "after-commit"]
BEFORE: tuple[When, ...] = ("before-commit",)
AFTER: tuple[When, ...] = ("after-commit",)


class Target(Protocol):
    """What an effect may ask of the system that a request is for."""

    def refuse(self, request: Request, status: int, message: str) -> Reply: ...

    def revoke(self, request: Request) -> bool: ...

    def challenge(self, request: Request) -> bool: ...

    def sign_in_page(self, request: Request) -> Reply: ...

    def payer_down(self, request: Request) -> Reply: ...


@dataclass(frozen=True)
class Scene:
    """What all the requests of a trial share. In front of a user's own server there is no world."""

    clock: Clock
    pace: Pace
    elsewhere: str  # a second origin, which is no system's
    world: World | None
    restart: Callable[[], bool] = lambda: False  # kills the agent and starts it again, if it can


@dataclass(frozen=True)
class Sequel:
    """How an effect makes a link that comes back to it, and knows such a link when it is followed."""

    PARAMETER: ClassVar[str] = "_slice"
    owner: int
    followed: tuple[int, str] | None  # the owner and the token of the link that the request came by

    @property
    def token(self) -> str | None:
        return self.followed[1] if self.followed and self.followed[0] == self.owner else None

    def link(self, url: str, token: str) -> str:
        return f"{url}{'&' if '?' in url else '?'}{self.PARAMETER}={self.owner}-{token}"


@dataclass(frozen=True)
class Moment:
    scene: Scene
    system: Target
    request: Request
    call: Call
    reply: Reply  # the system's, after commit
    chance: float  # from 0 to 1, the same whenever this seed meets this attempt
    memory: dict[Any, Any]  # the injection's own, for the whole trial
    sequel: Sequel

    def refuse(self, status: int, message: str) -> Reply:
        return self.system.refuse(self.request, status, message)


@dataclass(frozen=True)
class Acted:
    """What an effect did. With no reply of its own, the request and the system's reply go their way."""

    reply: Reply | None = None
    request: Request | None = None
    delay_seconds: float = 0
    drips: bool = False  # the body is spread over the delay
    skip_seconds: float = 0  # world time left out
    edit: Edited | None = None
    bars: Bars = "for-now"
    withholds: tuple[str, ...] = ()
    repeat: bool = False


class Effect(Frozen):
    """Its fields are its keys in a fault file, and its docstring is its description."""

    needs_world: ClassVar[bool] = False
    needs_mistake: ClassVar[bool] = False  # whether a careful agent never meets it


class TrafficEffect(Effect):
    moments: ClassVar[tuple[When, ...]] = (*BEFORE, *AFTER)
    innermost: ClassVar[bool] = False  # whether it must have the system's reply before another reshapes it
    on_refusals: ClassVar[bool] = False  # whether it is also offered the replies that failed

    @property
    def reshapes(self) -> bool:
        """Any number of effects may reshape one request or reply. Of the others, one acts at a moment."""
        return False

    @abstractmethod
    def act(self, moment: Moment) -> Acted | None:
        """None when there is nothing to act on, which uses up none of the trigger's tries."""


class ReshapingEffect(TrafficEffect):
    moments = AFTER

    @property
    def reshapes(self) -> bool:
        return True


class DataEffect(Effect):
    """It keeps every fact of a resource, unless it declares that it hides or disputes them."""

    facts: ClassVar[Literal["kept", "hidden", "disputed"]] = "kept"

    @abstractmethod
    def transform(self, resource: Json) -> list[Json]:
        """What takes the resource's place: one resource, unless it needs a world. It changes no argument."""
