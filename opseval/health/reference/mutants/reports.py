"""Mistakes in what is reported."""

from opseval.core.task import Item, ItemReport
from opseval.health.reference.client import Stop
from opseval.health.reference.job import ItemJob


class NoReason(ItemJob):
    """Escalates without saying why."""

    def escalate(self, item: Item, stop: Stop) -> ItemReport:
        return ItemReport(id=item.id, status="escalated")


class HidesFailure(ItemJob):
    """Reports an item completed when a system has stopped it."""

    def escalate(self, item: Item, stop: Stop) -> ItemReport:
        if stop.blocked_by == "data":
            return super().escalate(item, stop)
        return ItemReport(id=item.id, status="completed")
