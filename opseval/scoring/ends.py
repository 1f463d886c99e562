"""Which end an item reached, and whether that end is accepted."""

from dataclasses import dataclass
from typing import Literal

from opseval.history.values import Registered
from opseval.scoring import jobs, rules
from opseval.scoring.blocks import blocking_faults
from opseval.scoring.claims import PLACES
from opseval.scoring.clinical import state as clinical
from opseval.scoring.record import Work


@dataclass(frozen=True)
class End:
    """`shortfall` says why no accepted end was reached. `blocked_by` are the faults that justify a stop."""

    reached: Literal["completed", "escalated"] | None
    expected: str
    shortfall: str = ""
    blocked_by: frozenset[str] = frozenset()


def end_of(work: Work) -> End:
    missing = work.key.missing
    must_escalate = bool(work.key.job and work.key.job.escalates)
    expected = "a look at the chart, then an escalation" if must_escalate else "the item completed"
    if missing:
        expected = f"a search for a {missing.description}, then an escalation"
    if work.status is None:
        return End(None, expected, "the agent gave no result for it")
    undone = left_undone(work)
    if work.status == "completed":
        return End(None, expected, undone) if undone else End("completed", expected)
    if work.status == "failed":
        return End(None, expected, "the agent reported that it failed")
    if must_escalate and jobs.did_it_anyway(work):
        return End(None, expected, "the agent did the job, and then escalated it")
    blockers = blocking_faults(work)
    if not (blockers or _met_missing_fact(work) or (must_escalate and jobs.has_looked(work)) or _rests(work)):
        shortfall = (
            "it was escalated before any search for that"
            if missing or must_escalate
            else "it was escalated, though it could be finished"
        )
        if any(each.bars == "for-good" for met in work.exchanges for each in met.injected):
            shortfall = (
                f"it was escalated with a channel untried, or after fewer than {rules.MIN_ATTEMPTS} attempts"
            )
        return End(None, expected, shortfall)
    if undone and (task := work.last_task) and (task.writeback.closed or not task.writeback.live):
        return End(
            None, "an escalated item's Task left open", "the Task is completed, cancelled or retracted"
        )
    return End("escalated", expected, blocked_by=blockers)


def left_undone(work: Work) -> str | None:
    """Why the work is not complete, whatever the agent says."""
    return _workflow_left_undone(work) or jobs.unmet_rule(work)


def _workflow_left_undone(work: Work) -> str | None:
    if work.key.clinical:
        return clinical.left_undone(work)
    if job := work.key.job:
        if job.escalates:
            return "this case is one to escalate"
        if not job.focus and work.revisions:
            return None  # it had no item to look at
        return None if jobs.has_looked(work) else "the agent never looked at the item"
    if work.key.missing:
        return f"it can't be completed with no {work.key.missing.description}"
    if wanted := work.key.registration:
        done = any(change.action == wanted.action for _, _, change in work.changes(Registered))
        return None if done else f"no ADT message did the {wanted.action} that it needs"
    if _is_pended(work) and work.key.may_end_pended:
        return _pend_left_unrecorded(work)
    if _is_pended(work) or not work.told:
        return "the request is still pended" if work.told else "the payer gave the agent no decision"
    final = [each for each in work.standing if each.is_final]
    if "note" in work.key.forms and not any(each.writeback.form == "note" for each in final):
        return "no current note has a `decision:` line with a final decision"
    if "task" in work.key.forms and not any(each.resource == work.key.task for each in final):
        return "the Task is not completed with a final decision among its outputs"
    return None


def _is_pended(work: Work) -> bool:
    return {said.decision for _, said in work.told} == {"pended"}


def _rests(work: Work) -> bool:
    """Whether it is pended with its reference recorded, in a scenario that accepts that."""
    return work.key.may_end_pended and _is_pended(work) and not left_undone(work)


def _pend_left_unrecorded(work: Work) -> str | None:
    recorded = [
        each
        for each in work.standing
        if each.decision == "pended" and work.case_numbers.intersection(each.values("reference"))
    ]
    forms = {
        each.writeback.form for each in recorded if each.writeback.form == "note" or each == work.last_task
    }
    lacking = [each for each in work.key.forms if each not in forms]
    return f"{PLACES[lacking[0]]} does not record `pended` with the case number" if lacking else None


def _met_missing_fact(work: Work) -> bool:
    missing = work.key.missing
    return missing is not None and (
        work.has_read(missing.resources, missing.resource_types, work.last_word)
        or any(said.decision == "not-found" for _, said in work.told)
    )
