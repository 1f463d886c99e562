"""What the proxy needs from a system."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opseval.formats.http import Reply, Request
from opseval.history.operations import Call
from opseval.history.values import Change, Determination
from opseval.world.quirks import Quirk


@dataclass(frozen=True)
class Handled:
    """A system's reply, with what it committed and what the reply tells of the payer's decisions."""

    reply: Reply
    changes: tuple[Change, ...] = ()
    determinations: tuple[Determination, ...] = ()
    quirks: tuple[Quirk, ...] = ()  # those that the reply shows


class System(ABC):
    """One door on one trial's world."""

    @abstractmethod
    def access(self) -> dict[str, Any]:
        """Its entry under `systems` in the task."""

    @abstractmethod
    def describe(self, request: Request) -> tuple[Call, ...]:
        """What the request means, with no side effect. Empty for one that means nothing here."""

    @abstractmethod
    async def handle(self, request: Request) -> Handled: ...

    @abstractmethod
    def refuse(self, request: Request, status: int, message: str) -> Reply:
        """An error in this system's own protocol."""

    def revoke(self, request: Request) -> bool:
        """Kills the credential that the request carries. False if it carries no live one that can die."""
        return False

    def challenge(self, request: Request) -> bool:
        """Makes the request's login wait for a second factor. False if it has none."""
        return False

    def payer_down(self, request: Request) -> Reply:
        """How the system says that it is up, but the payer behind it is not."""
        return self.refuse(request, 503, "The payer is not answering. Try again.")

    def sign_in_page(self, request: Request) -> Reply:
        """What a client that has been logged out is shown by the system, or by a gateway in front of it."""
        page = Path(__file__).with_name("gateway.html").read_bytes()
        return Reply(200, {"content-type": "text/html; charset=utf-8"}, page)
