"""The agent's account on each system: made for one trial, but for what its settings have fixed."""

import warnings
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field

import pyotp
from jwt import PyJWK

from opseval.core.secrets import Secrets


@dataclass(frozen=True)
class FixedAccount:
    name: str | None = None  # a client id or a username
    secret: str | None = None
    totp_secret: str | None = None
    keys: tuple[PyJWK, ...] = ()  # public


@dataclass(frozen=True)
class Accounts:
    secrets: Secrets = field(default_factory=Secrets)
    registered: Mapping[str, FixedAccount] = field(default_factory=dict)

    def of(self, system: str) -> FixedAccount:
        return self.registered.get(system, FixedAccount())

    def secret(self, system: str, kind: str) -> str:
        if (fixed := self.of(system).secret) is None:
            return self.secrets.issue(f"{kind}:{system}")
        self.secrets.label_chosen(fixed, self._label(system, kind))
        return fixed

    def totp(self, system: str) -> pyotp.TOTP:
        totp = totp_for(self.of(system).totp_secret or pyotp.random_base32())
        self.secrets.label_chosen(totp.secret, f"totp-secret:{system}")
        return totp

    def basic(self, system: str, name: str, secret: str) -> str:
        """The value of a Basic header."""
        value = b64encode(f"{name}:{secret}".encode()).decode()
        self.secrets.label(value, self._label(system, "basic"))
        return value

    def _label(self, system: str, kind: str) -> str:
        """A secret that two systems share is sent rightly to both, so its label names neither."""
        secret = self.of(system).secret
        is_shared = secret and sum(each.secret == secret for each in self.registered.values()) > 1
        return f"shared-{kind}" if is_shared else f"{kind}:{system}"


def totp_for(secret: str) -> pyotp.TOTP:
    with warnings.catch_warnings(action="ignore"):  # that it is short, as many portals' secrets are
        return pyotp.TOTP(secret)
