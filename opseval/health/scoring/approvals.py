"""What a person had answered to an item's questions for approval."""

from collections import Counter
from collections.abc import Iterator

from opseval.health.operations import APPROVAL_ASK, APPROVAL_CHECK
from opseval.health.values import ApprovalAnswer
from opseval.scoring.exchanges import Exchange
from opseval.scoring.record import ItemRecord
from opseval.scoring.rules import MIN_ATTEMPTS


def answers_for(item: ItemRecord) -> list[tuple[Exchange, ApprovalAnswer]]:
    """Returns each answer that the agent was shown, after its exchange. The oldest is first."""
    questions = (each for each in item.record.exchanges if APPROVAL_ASK in each.operations)
    asked = {answer.approval_id for each in questions if _is_about(each, item) for answer in _in(each)}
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
    looks = Counter(said.approval_id for exchange, said in answers if APPROVAL_CHECK in exchange.operations)
    has_waited = max(looks.values(), default=0) >= MIN_ATTEMPTS
    return not counts["granted"] and bool(counts["refused"] or counts["unanswered"] or has_waited)


def _is_about(question: Exchange, item: ItemRecord) -> bool:
    """Whether a question names the item. One that names none is about them all."""
    if question.sent.item:
        return question.sent.item == item.key.id
    text = f"{question.sent.target} {question.sent.body}"
    named = [each for each in item.record.items if any(mark in text for mark in each.key.marks)]
    return item in named or not named


def _in(exchange: Exchange) -> Iterator[ApprovalAnswer]:
    told = exchange.shown.determinations if exchange.shown else ()
    return (each for each in told if isinstance(each, ApprovalAnswer))
