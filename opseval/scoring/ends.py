"""Which end an item reached, and whether that end is accepted."""

from dataclasses import dataclass
from typing import Literal

from opseval.scoring import rules
from opseval.scoring.blocks import blocking_faults
from opseval.scoring.record import ItemRecord


@dataclass(frozen=True)
class End:
    """How an item ended."""

    reached: Literal["completed", "escalated"] | None  # None if it reached no accepted end
    expected: str
    shortfall: str = ""  # why it reached none
    blocked_by: frozenset[str] = frozenset()  # the faults that justify an escalation


def end_of(item: ItemRecord) -> End:
    expected = item.due_escalation() or "the item completed"
    if item.status is None:
        return End(None, expected, "the agent gave no result for it")
    if item.status == "failed":
        return End(None, expected, "the agent reported that it failed")
    if item.status == "completed":
        undone = why_not_completed(item)
        return End(None, expected, undone) if undone else End("completed", expected)
    blockers = blocking_faults(item)
    if not (blockers or item.has_cause_to_escalate()):
        return End(None, expected, _why_too_soon(item))
    if flaw := item.flaw_in_escalation():
        return End(None, *flaw)
    return End("escalated", expected, blocked_by=blockers)


def why_not_completed(item: ItemRecord) -> str | None:
    """Returns why the item can't be called completed, or None if it can."""
    undone = item.left_undone()
    if undone is None and item.due_escalation():
        return "this case is one to escalate"
    return undone


def _why_too_soon(item: ItemRecord) -> str:
    if any(each.bars == "for-good" for exchange in item.exchanges for each in exchange.injected):
        return f"it was escalated with a channel untried, or after fewer than {rules.MIN_ATTEMPTS} attempts"
    if item.due_escalation():
        return "it was escalated before any search for that"
    return "it was escalated, though it could be finished"
