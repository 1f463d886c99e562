"""One trial's truth, which its systems share."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar, cast

from opseval.core.accounts import Accounts, FixedAccount
from opseval.core.clock import Clock, Pace
from opseval.core.ids import Ids
from opseval.core.keys import AnswerKey, ItemKey
from opseval.core.logins import Logins
from opseval.core.secrets import Secrets

if TYPE_CHECKING:
    from opseval.core.system import System

State = TypeVar("State")


@dataclass(kw_only=True)
class World:
    """What every world has. A workflow subclasses it, and adds its records as fields with defaults."""

    clock: Clock
    ids: Ids  # salted, so that an agent can't remember one
    random: random.Random  # the same for a case and a seed
    settings: Any  # the scenario's
    systems: tuple[str, ...] = ()  # the names of those that the scenario offers
    system_types: Mapping[str, "type[System]"] = field(default_factory=dict)  # theirs, by name
    pace: Pace = "fast"
    seed: int = 0
    foreign_url: str = "http://elsewhere.invalid"  # no system's, though a request to it is recorded
    fixed_accounts: Mapping[str, FixedAccount] = field(default_factory=dict)
    secrets: Secrets = field(default_factory=Secrets)
    accounts: Accounts = field(init=False)
    logins: Logins = field(init=False)
    _states: dict[type, object] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.accounts = Accounts(self.secrets, self.fixed_accounts)
        self.logins = Logins(self.clock, self.secrets, self.longest_login_seconds)
        for system, account in self.fixed_accounts.items():
            if account.auth:
                token = self.accounts.token(system)
                self.logins.open_standing(system, token, is_open_to_all=account.auth == "none")

    @property
    def longest_login_seconds(self) -> Mapping[str, float]:
        """By system, how long a login lasts however busy it is."""
        return {}

    @property
    def request_seconds(self) -> float:
        """How far each request ages the world."""
        return 0

    @property
    def issued_ids(self) -> set[str]:
        """The ids and numbers that only this trial has."""
        return self.ids.issued

    def state(self, kind: type[State]) -> State:
        """Returns its one instance of a class, which is made with no arguments when it is first asked for.

        So a system, its effects and a workflow can share records that the world's own class doesn't have.
        """
        if kind not in self._states:
            self._states[kind] = kind()
        return cast(State, self._states[kind])

    def start(self, key: AnswerKey) -> AnswerKey:
        """Returns the key that the trial is judged by. It is called once faults have prepared the world."""
        return key

    def items_named_in(self, text: str, keys: Sequence[ItemKey]) -> list[str]:
        """Returns the ids of the items that a request's text is about."""
        found = {mark for key in keys for mark in key.marks if mark in text}
        # A mark that is only there as part of another, as INV-1 is in INV-10, names nothing.
        whole = {mark for mark in found if mark in _without(text, found - {mark}, containing=mark)}
        return [key.id for key in keys if whole.intersection(key.marks)]


def _without(text: str, others: Iterable[str], containing: str) -> str:
    """Returns the text without those of the others that contain a mark."""
    for other in others:
        if containing in other:
            text = text.replace(other, " ")
    return text
