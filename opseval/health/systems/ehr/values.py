"""What the history records of the screens, beside their writes to the chart."""

from typing import Literal

from opseval.health.values import HealthChange


class DraftChanged(HealthChange):
    """A note that was saved, signed or discarded. Only a signed one is in the chart."""

    kind: Literal["draft"] = "draft"
    action: Literal["saved", "signed", "discarded"]
    draft_id: str
    patient: str
    text: str

    @property
    def names(self) -> tuple[str, ...]:
        return (self.patient,)

    @property
    def summary(self) -> str:
        return f"draft {self.draft_id} {self.action}, on {self.patient}"


class LockTaken(HealthChange):
    """A colleague's lock on a chart that was taken over, which loses what they had not saved."""

    kind: Literal["lock-taken"] = "lock-taken"
    colleague: str

    @property
    def summary(self) -> str:
        return f"the lock of {self.colleague} taken over"
