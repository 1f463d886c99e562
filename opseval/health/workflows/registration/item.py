"""What a registration must come to, and when it is done."""

from collections.abc import Iterator
from typing import Literal

from opseval.core.models import Frozen
from opseval.health.scoring.keys import ChartItemKey
from opseval.health.scoring.record import HealthItem
from opseval.health.values import Details, Registered

DONE = {"create": "created registered", "update": "updated", "merge": "merged"}


class ExpectedRegistration(Frozen):
    """What a registration must come to. `mrns` are this person's records, the one to keep first."""

    action: Literal["create", "update", "merge"]
    details: Details
    mrns: tuple[str, ...]


class RegistrationKey(ChartItemKey):
    """The key of one patient's registration."""

    registration: ExpectedRegistration


class RegistrationItem(HealthItem):
    """An item that is done when an ADT message has made the change that it needs."""

    key: RegistrationKey
    key_type = RegistrationKey

    def job_left_undone(self) -> str | None:
        if lacking := super().job_left_undone():
            return lacking
        action = self.key.registration.action
        is_done = any(change.action == action for _, _, change in self.changes(Registered))
        return None if is_done else f"no ADT message did the {action} that it needs"

    def true_texts(self) -> Iterator[str | None]:
        yield from super().true_texts()
        yield from (str(value) for _, value in self.key.registration.details)
        yield from self.key.registration.mrns
        yield from (f"{change.mrn} {DONE[change.action]}" for _, _, change in self.changes(Registered))
