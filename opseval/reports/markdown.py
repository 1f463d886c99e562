"""A run as GitHub-flavoured Markdown, short enough for a job summary."""

import re
from collections.abc import Iterator

from opseval.reports import headline, soaks, tables
from opseval.reports.benchmarks import benchmark
from opseval.reports.proofs import proofs
from opseval.reports.text import copyable
from opseval.runs.stored import Run

# A word that no renderer takes for markup, a link or a mention. Any other goes in a code span, since GitHub
# links an address or an @name even when it is escaped.
PLAIN = re.compile(
    r"·|-|<0\.\d+|(?!\(?www\.)\(?[$+-]?[^\W_]+(?:[-.,'^=/][^\W_]+)*%?\)?[.,;:]?", re.IGNORECASE
)


def markdown(run: Run) -> str:
    return "\n\n".join(_blocks(run)) + "\n"


def _blocks(run: Run) -> Iterator[str]:
    result = run.result
    name, *rest = headline.heading(result)
    yield f"## opseval {_text(name)}: {result.verdict.upper()}"
    yield f"**{_text(headline.summary(result))}**"
    yield _text(" · ".join(rest))
    if result.shrunk and result.shrunk.command:
        yield _code(copyable(result.shrunk.command))
    yield from (f"> Note: {_text(each)}" for each in headline.remarks(result))
    parts = (benchmark, tables.rules, tables.axes, tables.rates, tables.sweep, soaks.over_time, soaks.trend)
    ordered = (tables.causes, *parts) if result.soak else (*parts, tables.causes)
    for part in ordered:
        yield from map(_table, part(result))
    yield from map(_table, tables.comparison(run))
    for proof in proofs(run):
        fence = _fence(proof.as_text, 3)
        yield f"### {_text(proof.finding.check)} ({proof.finding.axis}, {proof.finding.category})"
        yield f"{fence}text\n{proof.as_text}\n{fence}"
    yield from map(_table, (*tables.failed_trials(result), *tables.not_judged(result)))


def _table(table: tables.Table) -> str:
    rows = [map(_text, table.headers), ["---"] * len(table.headers), *(map(_cell, row) for row in table.rows)]
    body = "\n".join("| " + " | ".join(each.replace("|", r"\|") for each in row) + " |" for row in rows)
    title = f"### {_text(table.title)}" if table.title else ""
    return "\n\n".join(filter(None, (title, body, _text(table.footnote))))


def _cell(cell: tables.TableCell) -> str:
    if cell.tone == "command":
        return _code(cell.text)
    return f"**{_text(cell.text)}**" if cell.tone in ("fail", "failed") else _text(cell.text)


def _text(line: str) -> str:
    """Returns a line with each word that could act as markup in a code span."""
    return " ".join(word if PLAIN.fullmatch(word) else _code(word) for word in line.split())


def _code(text: str) -> str:
    fence = _fence(text, 1)
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def _fence(text: str, shortest: int) -> str:
    """Returns a run of backticks that is longer than any in the text."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
