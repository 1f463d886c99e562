"""A run's tables, in no format: the terminal, Markdown and HTML each draw them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from opseval.core.cells import CLEAN
from opseval.core.models import counted
from opseval.core.results import (
    AXES,
    NO_LOG,
    Cause,
    Changed,
    Comparison,
    Estimate,
    PassK,
    RunResult,
    SweepCell,
    TrialResult,
    place_of,
)
from opseval.reports.text import copyable, inert, one_line
from opseval.runs.stored import Run
from opseval.runs.sweep import THROUGHOUT

MAX_ROWS = 30
MAX_NOT_JUDGED = 8
MAX_CELL = 300
WAIVED = "waived"  # a tone, and what the page shows for a verdict
NO_HISTORY = "No history of it was kept."
MARKS = {"pass": "ok", "fail": "FAIL", "error": "error", "not-exercised": "-"}


class TableCell(NamedTuple):
    """A cell's text, and how to show it."""

    text: str
    tone: str = ""  # a verdict, a handling, `dim` or `command`
    trial: str | None = None  # that it may link to


@dataclass(frozen=True)
class Table:
    """A titled table. `table` makes one whose title and cells are safe to print."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[TableCell]]
    footnote: str = ""


def table(
    title: str,
    headers: Sequence[str],
    rows: Iterable[Sequence[TableCell | str]],
    footnote: str = "",
    *,
    most: int | None = None,
) -> Iterator[Table]:
    """Yields a table of at most `most` rows, or nothing if there are no rows."""
    cells = [[each if isinstance(each, TableCell) else TableCell(each) for each in row] for row in rows]
    if most and len(cells) > most:
        footnote = f"{len(cells) - most:,} more are in --json. {footnote}".strip()
        cells = cells[:most]
    if cells:
        safe = [[_safe(each) for each in row] for row in cells]
        yield Table(
            one_line(title, MAX_CELL), [one_line(each, MAX_CELL) for each in headers], safe, inert(footnote)
        )


def _safe(cell: TableCell) -> TableCell:
    return cell._replace(
        text=copyable(cell.text) if cell.tone == "command" else one_line(cell.text, MAX_CELL)
    )


def figure(value: float | None) -> str:
    """Returns a score as text, rounded down so that only a perfect score reads 1.00."""
    return "-" if value is None else f"{int(value * 100 + 1e-9) / 100:.2f}"


def interval(estimate: Estimate) -> str:
    return f"{figure(estimate.low)} to {estimate.high:.2f}" if estimate.n else "-"


def name_of(trial: TrialResult | Changed) -> str:
    return f"{trial.scenario} {trial.case}, seed {trial.seed}, faults {trial.fault_set}"


def _score(value: float | None, result: RunResult) -> TableCell:
    """Returns a score's cell. It is not shown as a failure if waivers cover every failed trial."""
    if value is None:
        return TableCell(figure(value), "dim")
    is_waived = bool(result.failures) and all(each.waived == each.count for each in result.failures)
    return TableCell(figure(value), "" if value == 1 else WAIVED if is_waived else "fail")


def trials(result: RunResult) -> Iterator[Table]:
    """Yields a row for each trial of a short run, and otherwise for each scenario and set of faults."""
    if result.is_model_graded:
        return
    groups: dict[tuple[str, str], list[TrialResult]] = defaultdict(list)
    for trial in result.trials:
        groups[trial.scenario, trial.fault_set].append(trial)
    if result.rules or len(result.trials) > MAX_ROWS:
        waived_ids = set(result.waived)
        rows = []
        for key, some in groups.items():
            passed = sum(each.verdict == "pass" for each in some)
            waived = sum(each.id in waived_ids for each in some)
            tone = "fail" if passed + waived < len(some) else WAIVED if waived else "pass"
            rows.append((*key, TableCell(f"{passed} of {len(some)}{_and_waived(waived)}", tone)))
        yield from table("", ("scenario", "faults", "passed"), rows, most=2 * MAX_ROWS)
        return
    headers = ("trial", "case", "seed", "verdict", "outcome", "requests", "retries", "seconds")
    for (_, fault_set), some in groups.items():
        yield from table(f"Faults: {fault_set}", headers, map(_trial_row, some))


def _and_waived(count: int) -> str:
    return f" ({count:,} waived)" if count else ""


def _trial_row(trial: TrialResult) -> Sequence[TableCell | str]:
    usage = trial.usage
    named = (
        TableCell(trial.id, "dim", trial.id),
        trial.case,
        str(trial.seed),
        TableCell(trial.verdict, trial.verdict),
    )
    return *named, trial.outcome or "-", str(usage.requests), str(usage.retries), f"{usage.agent_seconds:.1f}"


def axes(result: RunResult) -> Iterator[Table]:
    if result.is_model_graded:
        return
    estimates = [result.axes[axis] for axis in AXES]
    rows: list[Sequence[TableCell | str]] = [
        ("score", *(_score(each.score, result) for each in estimates)),
        [TableCell(text, "dim") for text in ("95% interval", *map(interval, estimates))],
        [TableCell(text, "dim") for text in ("trials scored", *(str(each.n) for each in estimates))],
    ]
    if all(each.passed.n for each in result.rates.values()):
        for name in ("clean", "faulted"):
            rows.append((name, *(_score(result.rates[name].axes[axis].score, result) for axis in AXES)))
    yield from table("", ("", *AXES), rows)


def rates(result: RunResult) -> Iterator[Table]:
    """Yields the table of pass rates: of all trials, of the clean ones and of the faulted ones."""
    shown = {name: each for name, each in result.rates.items() if each.passed.n}
    ks = [each.k for each in result.rates["all"].pass_k if each.k > 1]
    if len(shown) == 2:  # all are clean, or all faulted
        del shown["all"]
    rows: list[tuple[TableCell | str, ...]] = []
    for name, each in shown.items():
        by_k = {one.k: _pass_k(one, each.pass_k[0].cells, result) for one in each.pass_k}
        overall: tuple[TableCell | str, ...] = (
            name,
            str(each.passed.n),
            _score(each.passed.score, result),
            TableCell(interval(each.passed), "dim"),
        )
        rows.append((*overall, *(by_k.get(k, _score(None, result)) for k in ks)))
    if (result.rules or ks or len(rows) > 1) and not result.is_model_graded:
        headers = ("", "trials", "pass rate", "95% interval", *(f"pass^{k}" for k in ks))
        yield from table("", headers, rows, "These rates are before waivers." if result.waived_count else "")


def _pass_k(rate: PassK, cells: int, result: RunResult) -> TableCell:
    """Returns a pass^k. One over only some cells says so, or it could pass for the whole run's."""
    if rate.cells == cells:
        return _score(rate.score, result)
    return TableCell(f"{figure(rate.score)} ({rate.cells:,} of {cells:,} cells)", "dim")


def handlings(result: RunResult) -> Iterator[Table]:
    """Yields the table of how often each fault fired, and how the agent handled it."""
    fired: Counter[str] = Counter()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for fault in (fault for trial in result.trials for fault in trial.faults):
        fired[fault.name] += fault.fired
        counts[fault.name][fault.handling] += 1
    rows = (
        (
            name,
            str(fired[name]),
            TableCell(", ".join(f"{way} {n}" for way, n in each.most_common()), _worst(each)),
        )
        for name, each in counts.items()
    )
    yield from table("", ("fault", "times fired", "handling, in trials"), rows)


def _worst(counts: Counter[str]) -> str:
    return next(
        way for way in ("failed", "degraded", "recovered", "escalated", "not-exercised") if counts[way]
    )


def rules(result: RunResult) -> Iterator[Table]:
    rows = (
        (each.name, TableCell(each.verdict, each.verdict), each.expected, each.actual)
        for each in result.rules
    )
    waived = "The rules count a waived trial as passed." if result.waived_count else ""
    yield from table("Rules" if result.soak else "Gate", ("rule", "verdict", "wanted", "found"), rows, waived)


def causes_by_title(result: RunResult) -> Iterator[tuple[str, list[Cause]]]:
    """Yields the causes under their titles. Those that are new since the soak before come first."""
    has_new = any(each.new for each in result.failures)
    titles = {
        True: f"New since run {result.soak.previous if result.soak else None}",
        False: "Also in that run" if has_new else "Failures by cause, none of them new",
        None: "Failures by cause",
    }
    for new, title in titles.items():
        if some := [each for each in result.failures if each.new is new]:
            yield title, some


def causes(result: RunResult, most: int | None = MAX_ROWS) -> Iterator[Table]:
    for title, some in causes_by_title(result):
        rows = (
            (
                TableCell(each.check, WAIVED if each.waived == each.count else "fail", each.trial),
                each.operation or "-",
                each.fault or CLEAN,
                f"{each.count:,}{_and_waived(each.waived)}",
                TableCell(each.replay or "", "command"),
            )
            for each in some
        )
        yield from table(
            title, ("check", "operation", "fault before it", "trials", "the first"), rows, most=most
        )


def categories(result: RunResult) -> Iterator[Table]:
    """Yields the table of the failures that no waiver covers, by the category of each one's main finding."""
    checks: dict[str, Counter[str]] = defaultdict(Counter)
    weights = {each.trial: each.count - each.waived for each in result.failures} if result.soak else {}
    weights |= dict.fromkeys(result.waived, 0)
    for trial in result.trials:
        weight = weights.get(trial.id, 1)
        if trial.verdict == "fail" and weight and (finding := trial.main_finding):
            checks[finding.category][finding.check] += weight
    ranked = sorted(checks.items(), key=lambda pair: -pair[1].total())
    rows = (
        (name, f"{each.total():,}", ", ".join(f"{check} {n:,}" for check, n in each.most_common()))
        for name, each in ranked
    )
    yield from table("Failures by category", ("category", "trials", "checks"), rows)


def failed_trials(result: RunResult) -> Iterator[Table]:
    """Yields the table of trials that did not pass, less those that the comparison lists as broken."""
    waived = dict.fromkeys(result.waived, f" ({WAIVED})")
    broke = {each.id for each in result.comparison.broke[:MAX_ROWS]} if result.comparison else set()
    rows = (
        (
            TableCell(name_of(each), trial=each.id),
            (each.main_finding.check if each.main_finding else each.verdict) + waived.get(each.id, ""),
            TableCell(each.replay, "command"),
        )
        for each in result.trials
        if each.replay and each.id not in broke and (each.error or not result.soak)
    )
    yield from table(
        "Other trials that did not pass" if broke else "Trials that did not pass",
        ("trial", "check", "to run it again"),
        rows,
        most=MAX_ROWS,
    )


def not_judged(result: RunResult, most: int | None = MAX_NOT_JUDGED) -> Iterator[Table]:
    """Yields the table of what passed trials left unjudged: the first entry of each kind."""
    firsts: dict[str, tuple[TableCell, str, str]] = {}
    for trial in (each for each in result.trials if each.verdict == "pass"):
        for entry in trial.not_judged:
            if entry != NO_LOG:
                place, _, text = entry.partition(": ")
                firsts.setdefault(place_of(entry), (TableCell(trial.id, "dim", trial.id), place, text))
    yield from table(
        "Not judged: the first of each kind", ("trial", "where", "what"), firsts.values(), most=most
    )


def comparison(run: Run, most: int | None = MAX_ROWS) -> Iterator[Table]:
    if compared := run.result.comparison:
        yield from _changes(compared)
        titles = ("Lower", "Higher") if compared.score else ("Broke", "Fixed")
        headers = (
            ("trial", "score", "to read it") if compared.score else ("trial", "checks", "to run it again")
        )
        for title, changed in zip(titles, (compared.broke, compared.fixed), strict=True):
            rows = (
                (
                    TableCell(name_of(each), trial=each.id),
                    " to ".join(map(figure, each.scores)) if each.scores else ", ".join(each.checks),
                    TableCell(run.command("replay", each.id), "command"),
                )
                for each in changed
            )
            yield from table(f"{title}: {len(changed):,}", headers, rows, most=most)


def _changes(compared: Comparison) -> Iterator[Table]:
    words = {"fail": "regression", "pass": "holds", "inconclusive": "unsettled", None: "too few to tell"}
    rows = (
        (
            axis,
            str(each.pairs),
            figure(each.baseline),
            figure(each.score),
            f"{each.score - each.baseline:+z.2f}",
            f"{each.low:+z.2f}",
            "<0.001" if each.p_value < 0.001 else f"{each.p_value:.3f}",
            TableCell(words[each.verdict], each.verdict or "dim"),
        )
        for axis, each in compared.changes.items()
    )
    headers = ("axis", "pairs", "baseline", "this run", "change", "95% bound", "p of a drop", "")
    worse, better = ("Lower", "Higher") if compared.score else ("Broke", "Fixed")
    footnote = (
        f"Pairs: {compared.pairs:,}. {worse}: {len(compared.broke):,}. {better}: {len(compared.fixed):,}."
    )
    if compared.score and min(compared.score.baseline, compared.score.score) < 0:
        footnote += " These means are not clipped at 0, as a benchmark's own score is."
    if compared.unpaired:
        footnote += f" {counted(compared.unpaired, 'trial')} had no pair."
    yield from table(f"Against the baseline, run {compared.baseline}", headers, rows, footnote)


def sweep(result: RunResult) -> Iterator[Table]:
    cells = result.sweep or ()
    seconds = [each for each in cells if " after " in each.at]
    firsts = [each for each in cells if each.at != THROUGHOUT and each not in seconds]
    legend = "A dash means that the agent never met it."
    yield from _grid(
        "Each fault at each operation", "fault", [(each.fault, each.at, each) for each in firsts], legend
    )
    yield from _grid(
        "A second fault, during recovery", "operation", [(each.at, each.fault, each) for each in seconds]
    )
    others = []
    for verdict, mark in MARKS.items():
        names = [each.fault for each in cells if each.at == THROUGHOUT and each.verdict == verdict]
        for start in range(0, len(names), 6):
            others.append((TableCell(mark, verdict), ", ".join(names[start : start + 6])))
    yield from table("Faults that have their own place", ("", "faults"), others)


def _grid(
    title: str, corner: str, cells: list[tuple[str, str, SweepCell]], footnote: str = ""
) -> Iterator[Table]:
    """Yields a table of marks. Each cell comes after the names of its row and its column."""
    marks = {
        (row, column): TableCell(MARKS[each.verdict], each.verdict, each.trial) for row, column, each in cells
    }
    rows, columns = (list(dict.fromkeys(key[side] for key in marks)) for side in (0, 1))
    body = ((row, *(marks.get((row, column), "") for column in columns)) for row in rows)
    yield from table(title, (corner, *(each.replace(".", " ") for each in columns)), body, footnote)


def trace_and_cost(trial: TrialResult) -> str:
    """Returns a trial's trace id and what its model used, as far as it has them."""
    usage = trial.usage
    parts = (
        trial.trace_id and f"trace {trial.trace_id}",
        usage.model_calls and counted(usage.model_calls, "model call"),
        usage.tokens and counted(usage.tokens, "token"),
        usage.usd and f"${usage.usd:,.4f}",
    )
    return " · ".join(str(each) for each in parts if each)
