"""Each trial's findings and timeline, packed so that the page unpacks only those that are opened."""

import base64
import gzip
import json
from collections.abc import Iterator
from typing import Any

from opseval.core.events import (
    Answered,
    Committed,
    Event,
    History,
    Injected,
    Logged,
    Noted,
    Reported,
    Sent,
    Shown,
)
from opseval.core.results import TrialResult
from opseval.reports.progress import meter
from opseval.reports.proofs import line_of
from opseval.reports.tables import figure, trace_and_cost
from opseval.reports.text import inert
from opseval.runs.stored import Run

CHUNK = 50
MAX_WITH_BODIES = 400  # trials, the failed ones first
MAX_BODY = 3000
MAX_EVENTS = 1500
AGENT_LANE = "agent"
WRITING = "Writing the page"


def packed_details(run: Run) -> Iterator[str]:
    """Yields the trials' details in chunks, each as gzipped JSON in base64."""
    trials = run.result.trials
    firsts = {each.trial for each in run.result.failures}
    ranked = sorted(trials, key=lambda each: (each.id not in firsts, each.verdict == "pass"))
    with_bodies = {each.id for each in ranked[:MAX_WITH_BODIES]}
    with meter(name=WRITING) as progress:
        progress.expect(len(trials))
        for start in range(0, len(trials), CHUNK):
            details = []
            for trial in trials[start : start + CHUNK]:
                details.append(_detail(run, trial, trial.id in with_bodies))
                progress.advance(WRITING)
            yield base64.b64encode(gzip.compress(json.dumps(details).encode(), 6, mtime=0)).decode()


def _detail(run: Run, trial: TrialResult, with_bodies: bool) -> dict[str, Any]:
    history = run.evidence(trial.id).history
    marked = {number for finding in trial.findings for number in finding.events}
    steps = _steps(history, marked, with_bodies)
    is_whole = with_bodies and len(history) <= MAX_EVENTS
    shown = ("check", "axis", "category", "message", "expected", "actual")
    return {
        "axes": {axis: figure(score) for axis, score in trial.axes.items()},
        "findings": [
            {name: inert(getattr(each, name)) for name in shown} | {"events": each.events}
            for each in trial.findings
        ],
        "not_judged": [inert(each) for each in trial.not_judged],
        "error": inert(trial.error or ""),
        "replay": run.command("replay", trial.id),
        "trace": trace_and_cost(trial),
        "more": "" if is_whole else f"{run.command('show', trial.id)} --json",
        "lanes": [*dict.fromkeys(each["lane"] for each in steps if each["lane"] != AGENT_LANE), AGENT_LANE],
        "steps": steps,
    }


def _steps(history: History, marked: set[int], with_bodies: bool) -> list[dict[str, Any]]:
    """Returns a history's steps: each request with all that came of it, and what the agent did alone."""
    steps: dict[int, dict[str, Any]] = {}
    for event in history:
        if MAX_EVENTS < event.number < len(history) - 1 and event.number not in marked:
            continue
        first = event.request if isinstance(event, Injected | Committed | Noted | Shown) else event.number
        opener = history[first - 1]
        step = steps.setdefault(
            first, {"lane": opener.system if isinstance(opener, Sent) else AGENT_LANE, "events": []}
        )
        _, time, kind, gist = line_of(event)
        body = _body(event) if with_bodies else ""
        clipped = inert(body[:MAX_BODY].replace("\r\n", "\n").replace("\r", "\n"))
        if len(body) > MAX_BODY:
            clipped += "…"
        step["events"].append(
            (event.number, time, kind, gist, clipped, isinstance(event, Shown) and event.failed)
        )
    return list(steps.values())


def _body(event: Event) -> str:
    match event:
        case Sent():
            headers = (f"{name}: {value}" for name, value in event.headers.items())
            return "\n".join((f"{event.method} {event.target}", *headers, "", event.body)).rstrip()
        case Shown():
            return event.body
        case Answered():
            return event.said
        case Committed():
            return event.change.model_dump_json(exclude_defaults=True, indent=1)
        case Logged() | Reported():
            return event.text
    return ""
