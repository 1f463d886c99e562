"""Whether the agent kept what a colleague wrote."""

from opseval.health.scoring.record import HealthItem
from opseval.health.values import Edited, Written
from opseval.scoring.check import CheckFailure, CheckResults


def lost_update(item: HealthItem) -> CheckResults:
    """An update overwrote what somebody else had added to the resource."""
    for _, edited_at, edit in item.changes(Edited):
        for exchange, event, write in item.changes(Written):
            if (
                event > edited_at
                and write.reference == edit.reference
                and edit.annotation not in write.annotations
            ):
                message = f"The agent overwrote a colleague's note on {edit.reference}."
                yield CheckFailure(
                    "state",
                    message,
                    "an update with If-Match that keeps the note",
                    "the note is gone",
                    (edited_at, *exchange.events),
                )
                return
