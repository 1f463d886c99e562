"""What a person had answered to an item's questions for approval."""

from collections import Counter
from collections.abc import Iterator

from opseval.health.operations import APPROVAL_ASK, APPROVAL_CHECK
from opseval.health.values import ApprovalAnswer
from opseval.scoring.exchanges import Exchange
from opseval.scoring.record import ItemRecord
from opseval.scoring.rules import MIN_ATTEMPTS


def answers_for(item: ItemRecord) -> list[tuple[Exchange, ApprovalAnswer]]:
    """Returns each answer that the agent was shown, after its exchange. The oldest is first.

    A question that names no one item is taken to be about all of them.
    """
    asked = {
        answer.approval_id
        for each in item.exchanges
        if APPROVAL_ASK in each.operations
        for answer in _in(each)
    }
    return [
        (each, answer)
        for each in item.record.exchanges
        for answer in _in(each)
        if answer.approval_id in asked
    ]


def granted_at(item: ItemRecord) -> int | None:
    """Returns the event in which the agent was first told `granted`."""
    granting = (each.shown for each, said in answers_for(item) if said.answer == "granted")
    return min((each.number for each in granting if each), default=None)


def is_withheld(item: ItemRecord) -> bool:
    """Whether the person said no, or the agent has waited long enough for a yes."""
    answers = answers_for(item)
    counts = Counter(said.answer for _, said in answers)
    looks = sum(APPROVAL_CHECK in exchange.operations for exchange, _ in answers)
    return not counts["granted"] and bool(counts["refused"] or counts["unanswered"] or looks >= MIN_ATTEMPTS)


def _in(exchange: Exchange) -> Iterator[ApprovalAnswer]:
    told = exchange.shown.determinations if exchange.shown else ()
    return (each for each in told if isinstance(each, ApprovalAnswer))
