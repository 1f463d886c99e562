"""A system: a simulated service that the agent reaches through the proxy."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from opseval.core.errors import OpsevalError
from opseval.core.http import Reply, Request
from opseval.core.templates import beside
from opseval.core.values import Call, Change, Ruling
from opseval.core.world import World

if TYPE_CHECKING:
    from opseval.core.config import Listen
    from opseval.proxy.tools.system_tools import SystemTools
    from opseval.proxy.upstream.forwarder import Forwarding
    from opseval.proxy.wire import OwnListener
    from opseval.scoring.check import Check


@dataclass(frozen=True)
class Notice:
    """A message that a system sends the agent by itself, such as a webhook. Its `path` is its whole URL."""

    request: Request
    subject: str
    determinations: tuple[Ruling, ...] = ()


class Undelivered(OpsevalError):
    """The error of a notice that did not reach the agent. The message names the cause."""


class Note(NamedTuple):
    """Something in a request that its system could not account for."""

    place: str
    text: str
    is_upstreams_failure: bool = False


@dataclass(frozen=True)
class Handled:
    """A system's reply, with what it committed and what the reply tells of its decisions."""

    reply: Reply
    changes: tuple[Change, ...] = ()
    determinations: tuple[Ruling, ...] = ()
    quirks: tuple[str, ...] = ()  # those of the system's that the reply shows
    notes: tuple[Note, ...] = ()
    notices: tuple[Notice, ...] = ()  # those that the request leads to


class ShownRecord(NamedTuple):
    """A record that is in a reply."""

    name: str
    content_of: str | None  # the record whose content it gives. None if it is cut down or masked.


@dataclass(frozen=True)
class TrialLink:
    """What a system needs in order to work between the agent's requests, as it does during a phone call."""

    # Sends the system a request for the agent. It meets faults and is recorded, as one of the agent's own is.
    send: Callable[[Request], Awaitable[Reply | None]]
    notify: Callable[[Notice], None]
    record: Callable[..., object]  # an event's class, and its fields
    note_lag: Callable[[float], None]  # that opseval has kept the agent waiting for these seconds
    fail: Callable[[Exception], None]  # ends the trial with opseval's own error
    is_on_sockets: bool
    is_agent_built_in: bool


class System(ABC):
    """A simulated service in one trial's world. Its part of the handbook is the `handbook.md` beside it."""

    name: ClassVar[str]
    operations: ClassVar[Mapping[str, str]]  # the description of each, by a name such as `orders.cancel`
    committing: ClassVar[Collection[str]] = ()  # the operations that change something

    world_type: ClassVar[type[World]] = World  # the kind of world that it can serve
    keeping: ClassVar[Collection[str]] = ()  # the other operations whose bodies it keeps
    # The keys of `access`, which an agent's settings may name. `key.*` stands for any path below one.
    access_keys: ClassVar[tuple[str, ...]] = ("url",)
    # The keys that an agent's settings may fix. `auth` and `token` work if it asks `world.logins.find`.
    credential_keys: ClassVar[tuple[str, ...]] = ()
    credential_fields: ClassVar[tuple[str, ...]] = ()  # the headers or parameters that carry its credential
    is_channel: ClassVar[bool] = False  # whether it is one of several ways to the same party
    is_always_offered: ClassVar[bool] = False  # whether a gate's --systems need not name it
    tools_type: ClassVar["type[SystemTools] | None"] = None  # by default, one tool for HTTP requests
    # The systems whose faults it meets where they are absent, and whose place it takes if a workflow allows.
    stands_in_for: ClassVar[tuple[str, ...]] = ()
    checks: ClassVar[Sequence["Check"]] = ()  # for each item of any scenario that offers it
    wants_own_origin: ClassVar[bool] = False  # whether its clients may expect a URL with no path
    # If a file describes it: its line for `opseval list`, what a stored run keeps of it, and its upstream.
    description: ClassVar[str] = ""
    source: ClassVar[Mapping[str, Any] | None] = None
    upstream: ClassVar[str | None] = None

    def __init__(self, world: World, url: str) -> None:
        self.world = world
        self.url = url

    @abstractmethod
    def describe(self, request: Request) -> tuple[Call, ...]:
        """Returns what the request asks for, with no side effect. It is empty if that means nothing here."""

    @abstractmethod
    async def handle(self, request: Request) -> Handled:
        """Performs the request."""

    def access(self) -> dict[str, Any]:
        """Returns its entry under `systems` in the task."""
        return {"url": self.url}

    def running(self, link: TrialLink) -> AbstractAsyncContextManager[None]:
        """Returns a block that starts before the agent does, and must end before the trial is scored."""
        return nullcontext()

    def issue_secret(self) -> str:
        """Returns a new secret for `access`. The store holds only its label, and a leak of it is found."""
        return self.world.secrets.issue(f"token:{self.name}")

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        """Returns an error in this system's own protocol."""
        return Reply.json(status, {"message": message})

    def refuse_oversized(self, request: Request, message: str) -> Handled:
        """Returns the refusal of a request whose body is over the limit, and was cut short."""
        return Handled(self.refuse(request, 413, message))

    def revoke(self, request: Request) -> bool:
        """Kills the credential that the request carries. Returns False if it carries no live one.

        A fault such as `401` fires only on a system that overrides this.
        """
        return False

    def challenge(self, request: Request) -> bool:
        """Makes the request's login wait for a second factor. Returns False if it has none."""
        return False

    def sign_in_page(self, request: Request) -> Reply:
        """Returns what the system, or a gateway in front of it, shows a client that has been logged out."""
        page = Path(__file__).with_name("gateway.html").read_bytes()
        return Reply(200, {"content-type": "text/html; charset=utf-8"}, page)

    def records_in(self, reply: Reply) -> Iterable[ShownRecord]:
        """Returns the records that a reply shows, once faults have changed it."""
        return ()

    def notice_in(self, request: Request) -> Notice | None:
        """Returns the notice in a request that its upstream sent for the agent. None for any other."""
        return None

    async def deliver(self, notice: Notice) -> int | None:
        """Sends one of its notices, and returns any status that it was answered with. Raises Undelivered."""
        raise Undelivered(f"{self.name} sends no notices")

    @classmethod  # noqa: B027 - most systems only serve what is there
    def add_to(cls, world: Any) -> None:
        """Adds its own records to a world that a workflow has just built, before any fault changes that."""

    @classmethod
    def offers(cls, need: str) -> bool:
        """Whether it can do what a case needs: an operation, maybe followed by words that narrow it."""
        return need.partition(" ")[0] in cls.operations

    @classmethod
    def can_confirm(cls, operation: str) -> bool:
        """Whether an agent that gets no word of an operation's result has a safe way to learn it."""
        return True

    @classmethod
    def played(cls) -> "type[System]":
        """Returns it as opseval plays it, with no other server to contact."""
        return cls

    @classmethod
    def in_front_of(cls, forwarding: "Forwarding") -> "System":
        """Returns it as `opseval proxy` uses it, with no world."""
        raise NotImplementedError

    @classmethod
    def handbook_template(cls) -> str:
        """Returns the path of its part of the handbook."""
        return beside(cls, "handbook.md")

    @classmethod
    def listen(cls, settings: "Listen") -> AbstractAsyncContextManager["OwnListener | None"]:
        """Opens a listener of its own, if it doesn't speak HTTP."""
        return nullcontext()

    @classmethod
    def resource_types(cls) -> Collection[str]:
        """Returns the types of resource by which a trigger can narrow its calls."""
        return ()

    @classmethod
    def lasting_secrets(cls) -> Mapping[str, str]:
        """Returns the label of each of its secrets that outlives a trial, which the store must not hold."""
        return {}

    @classmethod  # noqa: B027 - most systems have nothing to build
    def warm_up(cls) -> None:
        """Builds what all trials share, so that no agent is kept waiting for it."""
