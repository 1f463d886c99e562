"""A run on a terminal: its trials, the five axes, each fault's handling, and findings with their proof."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from opseval.history.events import Sent
from opseval.reports.text import inert, one_line
from opseval.reports.timeline import describe
from opseval.results import AXES, Finding, RunResult
from opseval.runs.run import Run
from opseval.runs.trial import Trial

MAX_ROWS = 30
MAX_CAUSES = 10
MAX_EVENTS = 10
STYLES = {
    **dict.fromkeys(("pass", "recovered", "escalated"), "green"),
    **dict.fromkeys(("fail", "failed", "injected"), "red"),
    **dict.fromkeys(("error", "inconclusive", "degraded", "committed"), "yellow"),
    "not-exercised": "dim",
}


def print_run(run: Run, console: Console, *, agent_was_given: bool = True) -> None:
    result = run.result
    count = f"{len(run.trials)} trial{'s' * (len(run.trials) != 1)}"
    console.print(
        Text.assemble(
            (run.trials[0].result.scenario, "bold"),
            f" · {count} · agent: {one_line(result.agent, 200)}",
            f" · proxy: {inert(result.proxy)}" * (result.proxy != "default"),
            " · pace: real" * (result.pace == "real"),
        )
    )
    if not agent_was_given:
        console.print("No --agent was given, so this is opseval's own reference agent.", style="dim")
    for part in (*_trial_tables(run.trials), _axes(result), *_faults(result), *_findings(run), *_notes(run)):
        console.print()
        console.print(part)
    passed = sum(each.verdict == "pass" for each in result.trials)
    console.print()
    console.print(verdict_line(result.verdict, f"{passed} of {count} passed."))


def verdict_line(verdict: str, summary: str) -> Text:
    return Text.assemble((verdict.upper(), f"bold {STYLES[verdict]}"), f"  {summary}")


def table(*headers: str) -> Table:
    return Table(
        *headers,
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        padding=(0, 1, 0, 0),
    )


def _score(value: float | None) -> Text:
    # Rounded down, so that only a perfect score reads 1.00.
    return (
        Text("-", "dim")
        if value is None
        else Text(f"{int(value * 100 + 1e-9) / 100:.2f}", "" if value == 1 else "bold red")
    )


def _trial_tables(trials: Sequence[Trial]) -> Iterator[Group]:
    by_set: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        by_set[trial.planned.fault_set].append(trial)
    for fault_set, members in by_set.items():
        seeds = len({each.result.seed for each in members}) > 1
        shown = (
            members
            if len(members) <= MAX_ROWS
            else [each for each in members if each.result.verdict != "pass"][:MAX_ROWS]
        )
        rows = table(
            "case",
            *["seed"] * seeds,
            "verdict",
            "outcome",
            "requests",
            "retries",
            "seconds",
        )
        for result in (each.result for each in shown):
            usage = result.usage
            rows.add_row(
                inert(result.case),
                *[str(result.seed)] * seeds,
                Text(result.verdict, STYLES[result.verdict]),
                result.outcome or "-",
                *(str(usage.requests), str(usage.retries), f"{usage.agent_seconds:.1f}"),
            )
        if len(shown) < len(members):
            rows.add_row(f"{len(members) - len(shown)} more", *[""] * seeds, "see --json", style="dim")
        yield Group(Text(f"Faults: {one_line(fault_set, 200)}", "bold"), rows)


def _axes(result: RunResult) -> Table:
    rows = table("", *AXES)
    estimates = [result.axes[axis] for axis in AXES]
    rows.add_row("score", *(_score(each.score) for each in estimates), style="bold")
    rows.add_row(
        "95% interval",
        *(f"{each.low:.2f} to {each.high:.2f}" if each.n else "-" for each in estimates),
        style="dim",
    )
    rows.add_row("trials scored", *(str(each.n) for each in estimates), style="dim")
    return rows


def _faults(result: RunResult) -> Iterator[Table]:
    fired: Counter[str] = Counter()
    handlings: dict[str, Counter[str]] = defaultdict(Counter)
    for fault in (fault for trial in result.trials for fault in trial.faults):
        fired[fault.name] += fault.fired
        handlings[fault.name][fault.handling] += 1
    if handlings:
        rows = table("fault", "times fired", "handling, in trials")
        for name, counts in handlings.items():
            told = (Text(f"{handling} {count}", STYLES[handling]) for handling, count in counts.most_common())
            rows.add_row(inert(name), str(fired[name]), Text(", ").join(told))
        yield rows


def _findings(run: Run) -> Iterator[RenderableType]:
    """A finding that recurs is proved once, with its first trial."""
    causes: dict[tuple[str, str], list[tuple[Trial, Finding]]] = defaultdict(list)
    for trial in run.trials:
        for finding in trial.result.findings:
            causes[finding.check, re.sub(r"\S*\d\S*", "", finding.message)].append((trial, finding))
    for found in list(causes.values())[:MAX_CAUSES]:
        yield _finding(*found[0], others=[trial for trial, _ in found if trial is not found[0][0]])
    if len(causes) > MAX_CAUSES:
        yield Text(f"{len(causes) - MAX_CAUSES} more kinds of finding are in --json.", "dim")


def _finding(trial: Trial, finding: Finding, others: list[Trial]) -> RenderableType:
    body = Table.grid(padding=(0, 2))
    body.add_column(style="dim", no_wrap=True)
    body.add_column(overflow="fold")
    body.add_row("expected", inert(finding.expected))
    body.add_row("actual", inert(finding.actual))
    body.add_row(
        "trial",
        f"{inert(trial.result.case)}, seed {trial.result.seed}, faults {inert(trial.planned.fault_set)}",
    )
    if finding.item and any(isinstance(each, Sent) and each.item != finding.item for each in trial.history):
        body.add_row("item", finding.item)
    if others:
        cases = ", ".join(dict.fromkeys(inert(each.result.case) for each in others))
        count = len({each.result.id for each in others})
        body.add_row("also in", f"{count} more trial{'s' * (count != 1)}: {cases}")
    events = Table.grid(padding=(0, 2))
    for justify in ("right", "right", "left"):
        events.add_column(justify=justify, no_wrap=True)
    events.add_column(overflow="fold")
    for event in (trial.history[number - 1] for number in finding.events[:MAX_EVENTS]):
        kind = Text(event.kind, STYLES.get(event.kind, ""))
        events.add_row(
            Text(f"#{event.number}", "dim"),
            Text(f"{event.seconds:.1f}s", "dim"),
            kind,
            one_line(describe(event), 200),
        )
    parts: list[RenderableType] = [Text(inert(finding.message)), body, events]
    if finding.check == "crash" and trial.result.log_tail:
        parts += [
            Text("The end of its log:", "dim"),
            Padding(Text(inert(trial.result.log_tail), overflow="fold"), (0, 2), expand=False),
        ]
    heading = Text.assemble((finding.check, "bold red"), (f"  {finding.axis} · {finding.category}", "dim"))
    return Group(heading, Padding(Group(*parts), (0, 0, 0, 2), expand=False))


def _notes(run: Run) -> Iterator[Text]:
    results = run.result.trials
    notes = [*dict.fromkeys(f"Error: {each.error}" for each in results if each.error), *run.result.doubts]
    notes += dict.fromkeys(
        f"Not judged: {check}, since no log was captured." for each in results for check in each.not_judged
    )
    if run.result.left_out:
        notes.append(
            f"Left out, since the offered systems can't finish them: {', '.join(run.result.left_out)}."
        )
    if run.delays_were_cut:
        notes.append("Delays were cut to 1 s. To test the agent's own timeouts, add --pace real.")
    tokens, usd = (sum(getattr(each.usage, name) or 0 for each in results) for name in ("tokens", "usd"))
    if tokens or usd:
        notes.append(f"The agent reported {tokens:,} tokens and ${usd:,.2f}.")
    if notes:
        yield Text("\n".join(one_line(note, 500) for note in notes), "yellow")
