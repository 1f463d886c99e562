"""A benchmark's table, in no format."""

from collections.abc import Iterator

from opseval.core.results import Benchmark, BenchmarkRow
from opseval.reports.tables import Table, TableCell, figure, interval, table

CATEGORIES = (
    "find a patient",
    "age",
    "record a blood pressure",
    "latest magnesium",
    "replace magnesium",
    "mean glucose",
    "latest glucose",
    "refer",
    "replace potassium",
    "renew an A1c",
)
VERDICTS = (
    "Original: by the benchmark's own rules. Chart: by what the answer and the final chart mean. "
    "Doing nothing: an immediate FINISH([]), by the original rules."
)


def tables_of(scored: Benchmark) -> Iterator[Table]:
    if scored.model_graded:
        roles = ", ".join(f"{role} {model}" for role, model in scored.models.items())
        title = "Diagnostic accuracy" if "doctor" in scored.models else "Score"
        rows = (
            (each.name, str(each.n), _exact(each.score), TableCell(interval(each), "dim"))
            for each in scored.rows
        )
        yield from table(
            f"{title}, model-graded", ("", "cases", "score", "95% interval"), rows, f"Models: {roles}."
        )
        return
    faulted = {each.name: each for each in scored.rows} if scored.clean else {}
    headers = ["tasks", "trials", "original", "95% interval", "chart"]
    if faulted:
        headers += ["faulted original", "faulted chart"]
    lines = (_line(each, faulted) for each in (scored.clean or scored).rows)
    yield from table(
        "Success, clean and faulted" if faulted else "Success", (*headers, "doing nothing"), lines, VERDICTS
    )


def _line(row: BenchmarkRow, faulted: dict[str, BenchmarkRow]) -> list[TableCell | str]:
    line: list[TableCell | str] = [
        _named(row),
        str(row.n),
        figure(row.score),
        TableCell(interval(row), "dim"),
        figure(row.chart),
    ]
    if faulted:
        other = faulted.get(row.name)
        line += (figure(other.score), figure(other.chart)) if other else ("-", "-")
    return [*line, TableCell(figure(row.do_nothing), "dim")]


def _named(row: BenchmarkRow) -> str:
    number = row.name.removeprefix("task")
    return f"{number} {CATEGORIES[int(number) - 1]}" if number.isdigit() else row.name


def _exact(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
