"""All that the page shows of one trial: its findings, its timeline, and the baseline's trial beside it."""

from collections.abc import Sequence
from typing import Any, Literal

from opseval.core.events import Sent, Spoken
from opseval.core.results import Finding, TrialResult
from opseval.reports.fixes import fix_for
from opseval.reports.page.pairs import parting
from opseval.reports.page.rows import row_of
from opseval.reports.page.steps import AGENT_LANE, Step, as_json, steps_of
from opseval.reports.tables import NO_HISTORY, figure, trace_and_cost
from opseval.reports.text import copyable, inert
from opseval.reports.timeline import delay_in_answering
from opseval.runs.stored import Run
from opseval.store.records import TrialEvidence

Depth = Literal["findings", "timeline", "bodies", "sound"]  # each has all that the one before has
WITH_BODIES = ("bodies", "sound")
NO_BASELINE = "The baseline's run is not in this store, so its trial can't be shown beside this one."


def detail_of(run: Run, trial: TrialResult, depth: Depth = "sound") -> dict[str, Any]:
    evidence = None if depth == "findings" else run.evidence(trial.id)
    steps = steps_of(evidence.history, trial.findings) if evidence else []
    has_items = _has_items(evidence)
    return {
        "row": row_of(run, trial),
        "axes": {}
        if run.result.is_model_graded
        else {axis: figure(each) for axis, each in trial.axes.items()},
        "findings": [_finding(each, trial, has_items) for each in trial.findings],
        "hasItems": has_items,
        "notJudged": [inert(each) for each in trial.not_judged],
        "error": inert(trial.error or ""),
        "replay": copyable(run.command("replay", trial.id)),
        "trace": trace_and_cost(trial),
        "leftOut": _left_out(run, trial, depth, evidence, steps),
        "lanes": [*dict.fromkeys(each.lane for each in steps if each.lane != AGENT_LANE), AGENT_LANE],
        "steps": list(as_json(steps, with_bodies=depth in WITH_BODIES)),
        "pair": _pair(run, trial, steps, depth),
        "calls": [_call(each.first, depth) for each in steps if isinstance(each.first, Spoken)],
    }


def _call(spoken: Spoken, depth: Depth) -> dict[str, Any]:
    return {
        "title": inert(spoken.subject),
        "delay": delay_in_answering(spoken),
        "mp3": spoken.mp3_base64 if depth == "sound" else "",
        "lines": [
            (each.seconds, inert(each.speaker), inert(each.text), each.delay_seconds) for each in spoken.lines
        ],
    }


def _finding(finding: Finding, trial: TrialResult, has_items: bool) -> dict[str, Any]:
    shown = ("check", "axis", "category", "message", "expected", "actual")
    return {name: inert(getattr(finding, name)) for name in shown} | {
        "item": inert(finding.item or "") if has_items else "",
        "fix": fix_for(finding),
        "log": inert(trial.log_tail or "") if finding.check == "crash" else "",
        "events": finding.events,
    }


def _has_items(evidence: TrialEvidence | None) -> bool:
    """Whether a trial has several items, or may have."""
    return not (evidence and evidence.key) or len(evidence.key.get("items", ())) > 1


def _left_out(
    run: Run, trial: TrialResult, depth: Depth, evidence: TrialEvidence | None, steps: Sequence[Step]
) -> str:
    """Returns what the page lacks of a trial, and where to find it."""
    if evidence is None:
        return f"This page has no timeline of it. To see one: {run.command('view', trial.id)}"
    if not evidence.history:
        return NO_HISTORY
    if depth in WITH_BODIES and sum(len(each.events) for each in steps) == len(evidence.history):
        return ""
    return f"This page leaves out some of the history. For all of it: {run.command('show', trial.id)} --json"


def _pair(run: Run, trial: TrialResult, steps: Sequence[Step], depth: Depth) -> dict[str, Any] | None:
    """Returns the baseline's trial, if this one differs from it in its verdict or its grade."""
    baseline_id = run.changed_from.get(trial.id)
    if baseline_id is None:
        return None
    store = run.baseline_store()
    if store is None:
        return {"missing": NO_BASELINE}
    before = store.result(baseline_id)
    before_steps = steps_of(store.evidence(baseline_id).history, before.findings)
    has_requests = any(isinstance(each.first, Sent) for each in (*before_steps, *steps))
    return {
        "verdict": before.verdict
        if has_requests or before.score is None
        else f"score {figure(before.score)}",
        "checks": list(dict.fromkeys(each.check for each in before.findings)),
        "steps": list(as_json(before_steps, with_bodies=depth in WITH_BODIES)),
        "parting": parting(before_steps, steps),
    }
