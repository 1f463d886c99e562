"""What the proxy needs from a system."""

from dataclasses import dataclass
from typing import Any, Protocol

from opseval.formats.http import Reply, Request
from opseval.history.operations import Call
from opseval.history.values import Change, Determination


@dataclass(frozen=True)
class Handled:
    """A system's reply, with what it committed and what the reply tells of the payer's decisions."""

    reply: Reply
    changes: tuple[Change, ...] = ()
    determinations: tuple[Determination, ...] = ()


class System(Protocol):
    """One door on one trial's world."""

    def access(self) -> dict[str, Any]:
        """Its entry under `systems` in the task."""

    def describe(self, request: Request) -> tuple[Call, ...]:
        """What the request means, with no side effect. Empty for one that means nothing here."""

    async def handle(self, request: Request) -> Handled: ...

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        """An error in this system's own protocol."""

    def revoke(self, request: Request) -> bool:
        """Kills the credential that the request carries. False if it carries no live one."""
