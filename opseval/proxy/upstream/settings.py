"""What a profile says of a staging server."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Annotated, Protocol, Self

from pydantic import Field, model_validator

from opseval.core.models import Frozen
from opseval.core.system import System
from opseval.core.variables import with_variables
from opseval.core.world import World


class UpstreamLogin(Frozen):
    """How opseval logs in there. Any value may have `${VARIABLE}`."""

    headers: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], str] = Field({})
    token_url: str | None = None
    client_id: str = ""
    client_secret: str = ""
    scope: str | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        parts = (self.token_url, self.client_id, self.client_secret)
        if any(parts) and not all(parts):
            raise ValueError("give all of token_url, client_id and client_secret, or none")
        return self

    def expanded(self) -> "UpstreamLogin":
        """Returns it with each `${VARIABLE}` filled from the environment."""
        texts = {key: _expanded(each) for key, each in self if isinstance(each, str)}
        headers = {name: _expanded(each) for name, each in self.headers.items()}
        return self.model_copy(update=texts | {"headers": headers})


@dataclass(frozen=True)
class StagingSettings:
    """A staging server's URL, and the login to it."""

    url: str
    login: UpstreamLogin


def _expanded(text: str) -> str:
    return with_variables(text, "the profile's upstream_login")


class StagedTrial(Protocol):
    """One trial's records on a staging server."""

    @property
    def systems(self) -> Mapping[str, Callable[[World, str], System]]:
        """What makes each system that the server stands behind, by name."""

    async def close(self) -> None:
        """Lets a request that is under way end, and takes no more."""


class Staging(Protocol):
    """One run's use of a staging server."""

    @property
    def notes(self) -> Sequence[str]:
        """What the user should know once the run has ended."""

    def trial(self, world: World) -> AbstractAsyncContextManager[StagedTrial]:
        """Puts a world's records on the server, and removes them when the block ends."""
