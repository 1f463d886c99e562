"""The agent's account on each system: made for one trial, but for what its settings have fixed."""

import warnings
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import pyotp
from jwt import PyJWK

from opseval.core.secrets import Secrets


@dataclass(frozen=True)
class FixedAccount:
    """The parts of an account that the agent's settings fix."""

    name: str | None = None  # a client id or a username
    secret: str | None = None
    totp_secret: str | None = None
    keys: tuple[PyJWK, ...] = ()  # public
    auth: Literal["none", "token"] | None = None  # what an agent that never logs in sends
    token: str | None = None


@dataclass(frozen=True)
class Accounts:
    """The agent's accounts in one trial, by system."""

    secrets: Secrets = field(default_factory=Secrets)
    registered: Mapping[str, FixedAccount] = field(default_factory=dict)

    def of(self, system: str) -> FixedAccount:
        return self.registered.get(system, FixedAccount())

    def secret(self, system: str, kind: str) -> str:
        """Returns the system's fixed secret, or else issues a new one."""
        fixed = self.of(system).secret
        if fixed is None:
            return self.secrets.issue(f"{kind}:{system}")
        self.secrets.label_chosen(fixed, self._label(system, kind))
        return fixed

    def token(self, system: str) -> str:
        """Returns the system's fixed token, or else issues a new one."""
        fixed = self.of(system).token
        if fixed is None:
            return self.secrets.issue(f"token:{system}")
        is_shared = [account.token for account in self.registered.values()].count(fixed) > 1
        self.secrets.label_chosen(fixed, "shared-token" if is_shared else f"token:{system}")
        return fixed

    def totp(self, system: str) -> pyotp.TOTP:
        """Returns the system's source of one-time codes, and labels its secret."""
        totp = totp_for(self.of(system).totp_secret or pyotp.random_base32())
        self.secrets.label_chosen(totp.secret, f"totp-secret:{system}")
        return totp

    def basic(self, system: str, name: str, secret: str) -> str:
        """Returns the value of a Basic header, and labels it as a secret."""
        value = b64encode(f"{name}:{secret}".encode()).decode()
        self.secrets.label(value, self._label(system, "basic"))
        return value

    def _label(self, system: str, kind: str) -> str:
        """Returns the label for a system's secret."""
        secret = self.of(system).secret
        all_secrets = [account.secret for account in self.registered.values()]
        if secret and all_secrets.count(secret) > 1:
            return f"shared-{kind}"  # it is sent rightly to both systems, so its label names neither
        return f"{kind}:{system}"


def totp_for(secret: str) -> pyotp.TOTP:
    with warnings.catch_warnings(action="ignore"):  # that it is short, as many real secrets are
        return pyotp.TOTP(secret)
