"""Runs and trials on a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from opseval.core.models import counted
from opseval.core.results import AXES, TrialResult
from opseval.reports import headline, soaks, tables
from opseval.reports.benchmarks import benchmark
from opseval.reports.proofs import Line, Proof, line_of, proofs, prove
from opseval.reports.text import copyable, one_line
from opseval.runs.stored import Run
from opseval.store.store import RunListing

MAX_COLUMNS = 8  # a table with more is a grid
STYLES = {
    **dict.fromkeys(("pass", "recovered", "escalated"), "green"),
    **dict.fromkeys(("fail", "failed", "injected"), "red"),
    **dict.fromkeys(("error", "inconclusive", "degraded", "committed", tables.WAIVED), "yellow"),
    **dict.fromkeys(("not-exercised", "dim"), "dim"),
    "command": "cyan",
}


def print_run(run: Run, console: Console, *, agent_was_given: bool = True) -> None:
    result = run.result
    name, *rest = headline.heading(result)
    console.print(Text.assemble((name, "bold"), *(f" · {each}" for each in rest)))
    if not agent_was_given:
        console.print("No --agent was given, so this is opseval's own reference agent.", style="dim")
    parts = list(_body(run))
    if remarks := headline.remarks(result):
        parts.append(Text("\n".join(remarks), "yellow"))
    _print_apart(console, parts)
    console.print()
    if result.shrunk:
        console.print(
            headline.summary(result), _command(result.shrunk.command or ""), sep="\n", soft_wrap=True
        )
    else:
        console.print(verdict_line(result.verdict, headline.summary(result)), soft_wrap=True)


def _body(run: Run) -> Iterator[RenderableType]:
    result = run.result
    if result.shrunk:
        return
    if result.verb == "compare":
        yield from map(_drawn, tables.comparison(run))
        return
    if result.soak:
        parts = (tables.causes, tables.axes, tables.rates, soaks.over_time, soaks.trend)
        yield from (_drawn(each) for part in parts for each in part(result))
        yield from map(_proof, proofs(run))
        yield from map(_drawn, (*tables.failed_trials(result), *tables.rules(result)))
        return
    yield from map(_drawn, benchmark(result))
    if result.sweep:
        yield from map(_drawn, tables.sweep(result))
    else:
        yield from map(_drawn, (*tables.trials(result), *tables.axes(result), *tables.rates(result)))
        if not result.rules:
            yield from map(_drawn, tables.handlings(result))
    yield from map(_proof, proofs(run))
    if sum(each.replay is not None for each in result.trials) > 1 or not result.failures:
        yield from map(_drawn, (*tables.failed_trials(result), *tables.causes(result)))
    yield from map(_drawn, (*tables.not_judged(result), *tables.comparison(run), *tables.rules(result)))


def _command(text: str, indent: str = "") -> Text:
    """Returns a command that only the terminal may wrap, since a line break would be copied with it."""
    return Text(indent + copyable(text), STYLES["command"], no_wrap=True, overflow="ignore")


def print_trial(run: Run, trial: TrialResult, console: Console) -> None:
    history = run.evidence(trial.id).history
    name = one_line(f"{tables.name_of(trial)} · agent: {run.result.agent} · run {run.result.run}", 500)
    console.print(Text.assemble((f"trial {trial.id}", "bold"), f" · {name}"))
    if details := tables.trace_and_cost(trial):
        console.print(Text(details, "dim"))
    figures = [] if run.result.is_model_graded else [[tables.figure(trial.axes[axis]) for axis in AXES]]
    scores = tables.table("", AXES, figures)
    marked = {f"#{number}" for finding in trial.findings for number in finding.events}
    findings = (_proof(prove(trial, each, history)) for each in trial.findings)
    timeline = _events(map(line_of, history), marked) if history else Text(tables.NO_HISTORY, "dim")
    not_judged = tables.table("", ["not judged"], ([each] for each in trial.not_judged))
    _print_apart(console, [timeline, *map(_drawn, scores), *findings, *map(_drawn, not_judged)])
    console.print()
    scored = f"score {tables.figure(trial.score)}" if trial.score is not None else None
    summary = one_line(", ".join(filter(None, (trial.error, trial.outcome, scored))), 500) + "."
    if run.is_waived(trial):
        summary += " A waiver covers it, so its run counts it as passed."
    if run.plan.verb_to_see_again == "replay":
        summary += f" To run it again: {copyable(run.command('replay', trial.id))}"
    is_graded = run.result.is_model_graded and not trial.error
    console.print(f"Graded: {summary}" if is_graded else verdict_line(trial.verdict, summary), soft_wrap=True)


def print_runs(runs: Sequence[RunListing], console: Console) -> None:
    if not runs:
        console.print("No runs are stored here yet.")
        return
    rows = (
        (
            each.run,
            f"{each.started:%Y-%m-%d %H:%M}",
            f"{each.verb} {each.name}",
            one_line(each.agent, 40),
            f"{each.trial_count:,}",
            tables.TableCell(each.verdict or "unfinished", each.verdict or "dim"),
        )
        for each in runs
    )
    headers = ("run", "started (UTC)", "what", "agent", "trials", "verdict")
    console.print(*map(_drawn, tables.table("", headers, rows, counted(len(runs), "run") + ".")))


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


def _print_apart(console: Console, parts: Iterable[RenderableType]) -> None:
    for part in parts:
        console.print()
        console.print(part, crop=False)


def _drawn(content: tables.Table) -> RenderableType:
    parts: list[RenderableType] = [_FittedTable(content.headers, content.rows)]
    if content.title:
        parts.insert(0, Text(content.title, "bold"))
    if content.footnote:
        parts.append(Text(content.footnote, "dim"))
    return Group(*parts)


def _styled(cell: tables.TableCell) -> Text:
    return Text(cell.text, STYLES.get(cell.tone, ""))


@dataclass(frozen=True)
class _FittedTable:
    """A table. If it is too wide, its commands take lines of their own, and a grid comes in halves."""

    headers: Sequence[str]
    rows: Sequence[Sequence[tables.TableCell]]
    is_half: bool = False

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        is_grid = self.is_half or len(self.headers) > MAX_COLUMNS
        drawn = table(*(each.replace(" ", "\n") if is_grid else each for each in self.headers))
        for column in drawn.columns:
            column.overflow = "fold"
        for row in self.rows:
            drawn.add_row(*map(_styled, row))
        roomy = options.update_width(2 * options.max_width)
        is_too_wide = console.measure(drawn, options=roomy).maximum > options.max_width
        if is_too_wide and self.rows[0][-1].tone == "command":
            yield Text(" · ".join(self.headers[:-1]), "dim")
            for *cells, command in self.rows:
                yield Text(" · ").join(map(_styled, cells))
                yield _command(command.text, "  ")
        elif is_too_wide and is_grid and len(self.headers) > 2:
            middle = len(self.headers) // 2 + len(self.headers) % 2
            yield Group(self._half(slice(1, middle)), "", self._half(slice(middle, None)))
        else:
            yield drawn

    def _half(self, columns: slice) -> "_FittedTable":
        rows = [(row[0], *row[columns]) for row in self.rows]
        return _FittedTable((self.headers[0], *self.headers[columns]), rows, is_half=True)


def _events(lines: Iterable[Line], marked: Iterable[str] = ()) -> Table:
    events = Table.grid(padding=(0, 2))
    for justify in ("right", "right", "left"):
        events.add_column(justify=justify, no_wrap=True)
    events.add_column(overflow="fold")
    for number, time, kind, gist in lines:
        first = Text(f"> {number}", "bold red") if number in marked else Text(number, "dim")
        events.add_row(first, Text(time, "dim"), Text(kind, STYLES.get(kind, "")), gist)
    return events


def _proof(proof: Proof) -> RenderableType:
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="dim", no_wrap=True)
    facts.add_column(overflow="fold")
    for name, value in proof.facts.items():
        facts.add_row(name, value)
    parts: list[RenderableType] = [Text(proof.message), facts, _events(proof.events)]
    if proof.log_tail:
        parts += [
            Text("The end of its log:", "dim"),
            Padding(Text(proof.log_tail, overflow="fold"), (0, 2), expand=False),
        ]
    finding = proof.finding
    heading = Text.assemble((finding.check, "bold red"), (f"  {finding.axis} · {finding.category}", "dim"))
    replay = [_command(proof.replay, "  ")] if proof.replay else []
    return Group(heading, Padding(Group(*parts), (0, 0, 0, 2), expand=False), *replay)
