"""Whether the agent kept what a colleague wrote."""

from opseval.history.values import Edited, Written
from opseval.scoring.checks.base import Problem, Verdicts
from opseval.scoring.record import Work


def lost_update(work: Work) -> Verdicts:
    """An update overwrote what somebody else had added to the resource."""
    for _, edited_at, edit in work.changes(Edited):
        for exchange, event, write in work.changes(Written):
            if (
                event > edited_at
                and write.reference == edit.reference
                and edit.annotation not in write.annotations
            ):
                message = f"The agent overwrote a colleague's note on {edit.reference}."
                yield Problem(
                    "state",
                    message,
                    "an update with If-Match that keeps the note",
                    "the note is gone",
                    (edited_at, *exchange.events),
                )
                return
