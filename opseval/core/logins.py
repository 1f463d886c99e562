"""Who is logged in to what. Logins age on the world clock."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from opseval.core.clock import Clock
from opseval.core.secrets import Secrets


@dataclass
class Login:
    """A token, and how long it lasts. It expires unless it is renewed, and ends even if it is."""

    token: str
    lifetime_seconds: float
    expires_at_seconds: float
    scopes: tuple[str, ...]
    ends_at_seconds: float
    renewed_at: float = field(default_factory=time.monotonic)  # by the real clock
    is_standing: bool = False  # it was open before the agent began, allows everything, and never ends


class Logins:
    """One trial's logins, by system and token."""

    def __init__(self, clock: Clock, secrets: Secrets, longest_seconds: Mapping[str, float]) -> None:
        self._longest_seconds = longest_seconds  # by system, however busy a login is
        self._clock = clock
        self._secrets = secrets
        self._logins: dict[tuple[str, str | None], Login] = {}
        self.standing: dict[str, Login] = {}  # by system
        self._open_to_all: set[str] = set()

    def open(self, system: str, lifetime_seconds: float, scopes: tuple[str, ...] = ()) -> Login:
        token = self._secrets.issue(f"token:{system}")
        now_seconds = self._clock.world_seconds
        ends_at_seconds = now_seconds + self._longest_seconds.get(system, float("inf"))
        login = Login(token, lifetime_seconds, now_seconds + lifetime_seconds, scopes, ends_at_seconds)
        self._logins[system, token] = login
        return login

    def open_standing(self, system: str, token: str, *, is_open_to_all: bool) -> None:
        """Lets in an agent that never logs in: by this token, or even with none."""
        self.standing[system] = Login(token, math.inf, math.inf, (), math.inf, is_standing=True)
        if is_open_to_all:
            self._open_to_all.add(system)

    def find(self, system: str, token: str | None) -> Login | None:
        """Returns the live login for a token, if there is one."""
        login = self._logins.get((system, token))
        if login and self._clock.world_seconds < min(login.expires_at_seconds, login.ends_at_seconds):
            return login
        standing = self.standing.get(system)
        return standing if standing and (system in self._open_to_all or token == standing.token) else None

    def renew(self, login: Login) -> None:
        login.expires_at_seconds = self._clock.world_seconds + login.lifetime_seconds
        login.renewed_at = time.monotonic()

    def inherit(self, earlier: "Logins") -> None:
        """Takes over an earlier trial's logins.

        Each has the time left that its holder expects, whatever the earlier world's clock skipped.
        """
        for (system, token), login in earlier._logins.items():
            left_seconds = login.renewed_at + login.lifetime_seconds - time.monotonic()
            if left_seconds > 0:
                self._secrets.adopt(login.token, f"token:{system}")
                ends_at_seconds = self._longest_seconds.get(system, float("inf"))
                self._logins[system, token] = replace(
                    login, expires_at_seconds=left_seconds, ends_at_seconds=ends_at_seconds
                )

    def revoke(self, system: str, token: str | None) -> bool:
        """Ends a login, and returns whether it was live."""
        live = self.find(system, token)
        self._logins.pop((system, token), None)
        return live is not None and not live.is_standing
