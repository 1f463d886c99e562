"""Which end an item reached, and whether that end is accepted."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from opseval.history.operations import Operation
from opseval.scoring import rules
from opseval.scoring.record import Work


@dataclass(frozen=True)
class End:
    """`shortfall` says why no accepted end was reached. `blocked_by` are the faults that justify a stop."""

    reached: Literal["completed", "escalated"] | None
    expected: str
    shortfall: str = ""
    blocked_by: frozenset[str] = frozenset()


def end_of(work: Work) -> End:
    missing, blockers = work.key.missing, _blocking_faults(work)
    expected = (
        f"an escalation, since the chart has no {missing.description}" if missing else "the item completed"
    )
    if work.status is None:
        return End(None, expected, "the agent gave no result for it")
    undone = left_undone(work)
    if work.status == "completed":
        return End(None, expected, undone) if undone else End("completed", expected)
    if work.status == "failed":
        return End(None, expected, "the agent reported that it failed")
    if not blockers and not _met_missing_fact(work):
        shortfall = (
            "it was escalated before the chart was searched"
            if missing
            else "it was escalated, though it could be finished"
        )
        return End(None, expected, shortfall)
    if undone and any(each.resource == work.key.task and each.writeback.closed for each in work.standing):
        return End(None, "an escalated item's Task left open", "the Task is marked completed")
    return End("escalated", expected, blocked_by=blockers)


def left_undone(work: Work) -> str | None:
    """Why the work is not complete, whatever the agent says."""
    if work.key.missing:
        return f"it can't be completed with no {work.key.missing.description}"
    if all(said.decision == "pended" for _, said in work.told):
        return "the request is still pended" if work.told else "the payer gave the agent no decision"
    final = [each for each in work.standing if each.is_final]
    if "note" in work.key.forms and not any(each.writeback.form == "note" for each in final):
        return "no current note has a `decision:` line with a final decision"
    if "task" in work.key.forms and not any(each.resource == work.key.task for each in final):
        return "the Task is not completed with a final decision among its outputs"
    return None


def _met_missing_fact(work: Work) -> bool:
    missing = work.key.missing
    return missing is not None and any(
        any(
            call.operation is Operation.SEARCH and call.resource_type in missing.resource_types
            for call in each.sent.calls
        )
        or not set(missing.resources).isdisjoint(each.shown.resources)
        for each in work.exchanges
        if each.shown and each.succeeded
    )


def _blocking_faults(work: Work) -> frozenset[str]:
    """The faults behind failures that the agent tried hard enough against, and that never let up."""
    permanent: Counter[str] = Counter()
    streaks: dict[Operation, list[str]] = {}
    for exchange in work.exchanges:
        firings = [each for each in exchange.injected if not each.repeat]
        for operation in exchange.operations:
            if exchange.succeeded:
                streaks.pop(operation, None)
            elif firings:
                streaks.setdefault(operation, []).append(firings[-1].fault)
        if not exchange.succeeded:
            permanent.update(each.fault for each in firings if each.blocks)
    return frozenset(
        [fault for fault, attempts in permanent.items() if attempts >= rules.MIN_ATTEMPTS]
        + [fault for streak in streaks.values() if len(streak) >= rules.ENOUGH_ATTEMPTS for fault in streak]
    )
