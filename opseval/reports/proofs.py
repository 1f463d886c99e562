"""What proves a finding, in no format."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from opseval.core.events import Event, History, Sent
from opseval.core.models import counted
from opseval.core.results import Finding, TrialResult
from opseval.reports.fixes import fix_for
from opseval.reports.tables import name_of
from opseval.reports.text import copyable, inert, one_line
from opseval.reports.timeline import describe
from opseval.runs.stored import Run

MAX_CAUSES = 6
MAX_EVENTS = 10
MAX_LINE = 200

Line = tuple[str, str, str, str]  # an event's number, time, kind and gist


@dataclass(frozen=True)
class Proof:
    """A finding and the events that show it, as text that is safe to print."""

    finding: Finding
    message: str
    facts: dict[str, str]
    events: list[Line]
    log_tail: str
    replay: str

    @property
    def as_text(self) -> str:
        facts = (f"{name:<9} {value}" for name, value in self.facts.items())
        events = ("{:>5} {:>7}  {:<9}  {}".format(*line) for line in self.events)
        log = ("The end of its log:", textwrap.indent(self.log_tail, "  | ")) if self.log_tail else ()
        return "\n".join((self.message, *facts, *events, *log, *filter(None, [self.replay])))


def line_of(event: Event) -> Line:
    return f"#{event.number}", f"{event.seconds:.1f}s", event.kind, one_line(describe(event), MAX_LINE)


def prove(trial: TrialResult, finding: Finding, history: History, /, replay: str = "", **more: str) -> Proof:
    facts = {"expected": finding.expected, "actual": finding.actual}
    if finding.item and any(isinstance(each, Sent) and each.item != finding.item for each in history):
        facts["item"] = finding.item
    if trial.trace_id:
        facts["trace"] = trial.trace_id
    more["to fix"] = fix_for(finding)
    return Proof(
        finding,
        one_line(finding.message, 1000),
        {name: one_line(value, 1000) for name, value in (facts | more).items()},
        [line_of(history[number - 1]) for number in finding.events[:MAX_EVENTS] if number <= len(history)],
        inert(trial.log_tail or "") if finding.check == "crash" else "",
        copyable(replay),
    )


def proofs(run: Run) -> Iterator[Proof]:
    """Yields one proof for each kind of finding: the causes first, and then whatever else was found."""
    causes = [(each.check, each.operation) for each in run.result.failures]
    found: dict[tuple[str, str | None], dict[str, tuple[TrialResult, Finding]]] = {
        each: {} for each in causes
    }
    checks = {check for check, _ in causes}
    for trial in sorted(run.result.trials, key=lambda each: each.verdict != "fail"):
        for finding in reversed(trial.findings):
            key = finding.check, finding.operation if finding.check in checks else None
            if key in found or finding.check not in checks:
                found.setdefault(key, {})[trial.id] = trial, finding
    for some in list(found.values())[:MAX_CAUSES]:
        (trial, finding), *others = some.values()
        more = {"trial": name_of(trial)}
        if run.is_waived(trial):
            more["waiver"] = "It covers this trial, which the rules count as passed."
        if others and not run.result.soak:
            cases = ", ".join(dict.fromkeys(each.case for each, _ in others))
            more["also in"] = f"{counted(len(others), 'more trial')}: {cases}"
        yield prove(trial, finding, run.evidence(trial.id).history, run.command("replay", trial.id), **more)
