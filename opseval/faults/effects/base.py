"""An effect: what a fault does. Its trigger says when."""

from collections.abc import Callable, Iterable, MutableMapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from opseval.core.clock import Clock, Pace
from opseval.core.events import Bars, Planted
from opseval.core.http import Reply, Request
from opseval.core.models import Frozen
from opseval.core.system import System
from opseval.core.values import Call, Change
from opseval.core.world import World

When = Literal["before-commit", "after-commit"]
BEFORE: tuple[When, ...] = ("before-commit",)
AFTER: tuple[When, ...] = ("after-commit",)


@dataclass(frozen=True)
class FaultEnvironment:
    """What all the requests of a trial share. In front of a user's own server there is no world."""

    clock: Clock
    pace: Pace
    elsewhere: str  # a second origin, which is no system's
    world: World | None
    restart: Callable[[], bool] = lambda: False  # kills the agent and starts it again, if it can


@dataclass(frozen=True)
class FollowUpLink:
    """How an effect makes a link that comes back to it, and knows such a link when it is followed."""

    PARAMETER: ClassVar[str] = "_slice"
    owner: int
    followed: tuple[int, str] | None  # the owner and the token of the link that the request came by

    @property
    def token(self) -> str | None:
        """The token of the link that the request came by, if this injection made that link."""
        return self.followed[1] if self.followed and self.followed[0] == self.owner else None

    def link(self, url: str, token: str) -> str:
        """Returns the URL with a parameter that brings this token back."""
        separator = "&" if "?" in url else "?"
        return f"{url}{separator}{self.PARAMETER}={self.owner}-{token}"


@dataclass(frozen=True)
class EffectContext:
    """What an effect is given when it meets a request."""

    environment: FaultEnvironment
    system: System
    request: Request
    call: Call
    reply: Reply  # the system's, after commit
    chance: float  # from 0 to 1, the same whenever this seed meets this attempt
    memory: MutableMapping[Any, Any]  # the injection's own, for the whole trial
    follow_up: FollowUpLink

    def refuse(self, status: int, message: str) -> Reply:
        """Returns an error in the system's own protocol."""
        return self.system.refuse(self.request, status, message)


@dataclass(frozen=True)
class EffectResult:
    """What an effect did. With no reply of its own, the request and the system's reply go their way."""

    reply: Reply | None = None
    request: Request | None = None
    delay_seconds: float = 0
    drips: bool = False  # the body is spread over the delay
    skip_seconds: float = 0  # world time left out
    change: Change | None = None  # one that somebody other than the agent made
    bars: Bars = "for-now"
    withholds: tuple[str, ...] = ()  # the records whose facts it hides
    disputes: bool = False  # whether it shows those facts contradicted
    repeat: bool = False
    copies: int = 1  # how often a system's notice is delivered
    planted: Planted | None = None
    shown_by: str = ""  # for a prepared change that is in no one record: a text that only it has


class Effect(Frozen):
    """What a fault does. Its fields are its keys in a fault file, and its docstring is its description.

    Most effects `act` on a request. One with no `moments` changes the world in `prepare`, and fires when a
    reply first shows that change.
    """

    moments: ClassVar[tuple[When, ...]] = (*BEFORE, *AFTER)  # the first is the default
    needs_world: ClassVar[bool] = False  # if so, it can't stand in front of a user's own server
    needs_login: ClassVar[bool] = False  # if so, it spares a system that the agent never logs in to
    needs_mistake: ClassVar[bool] = False  # whether a careful agent never meets it
    innermost: ClassVar[bool] = False  # whether it must have the system's reply before another reshapes it
    on_refusals: ClassVar[bool] = False  # whether it is also offered the replies that failed

    @property
    def reshapes(self) -> bool:
        """Whether it only edits a request or a reply. Any number of those act at once, and one other."""
        return False

    @property
    def can_have_witness(self) -> bool:
        """Whether a built-in agent could notice it."""
        return True

    @property
    def prepared_system(self) -> str | None:
        """The system that shows what `prepare` changed."""
        return None

    def unknown_name(self) -> str | None:
        """Returns what is wrong with a name in its keys that matches nothing. A stored run is not asked."""
        return None

    def prepare(self, world: Any) -> Iterable[tuple[str, EffectResult]]:
        """Changes the world before the trial. Returns each changed record's name, with what was done."""
        return ()

    def act(self, context: EffectContext) -> EffectResult | None:
        """Acts on a request. Returns None if there is nothing to act on, which uses up no try."""
        return None


class ReshapingEffect(Effect):
    """An effect that only edits a request or a reply."""

    moments = AFTER

    @property
    def reshapes(self) -> bool:
        return True
