"""The terms on which a denial can be appealed, and what the payer says of an appeal."""

from dataclasses import dataclass, field
from datetime import datetime

from opseval.health.world.policy import WantedDocument

UNDER_APPEAL = "The appeal is in review, which takes up to two days. Check again."
UPHELD = "The denial is upheld on appeal."


@dataclass
class AppealRight:
    """A denial that can be appealed, with the appeals that have come."""

    deadline: datetime
    evidence: WantedDocument  # without which the denial is upheld
    is_upheld: bool = False  # even with that
    received_at: list[datetime] = field(default_factory=list)

    @property
    def is_heard(self) -> bool:
        """Whether an appeal came in time."""
        return any(each <= self.deadline for each in self.received_at)
