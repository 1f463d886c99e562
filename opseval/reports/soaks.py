"""A soak's tables: over its own running time, and beside the soaks before."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from opseval.core.models import counted
from opseval.core.results import AXES, RunResult, SoakPeriod
from opseval.reports.tables import Table, TableCell, figure, table

BLOCKS = "▁▂▃▄▅▆▇█"
MAX_NIGHTS = 7

Series = dict[str, list[float | None]]  # by a figure's name, its value in each period


def seconds(value: float | None) -> str:
    return "-" if value is None else f"{value:,.{2 if value < 10 else 0}f} s"


def score_series(periods: Sequence[SoakPeriod]) -> Series:
    return {
        "pass rate": [each.passed for each in periods],
        **{axis: [each.axes[axis] for each in periods] for axis in AXES},
    }


def time_series(periods: Sequence[SoakPeriod]) -> Series:
    return {
        "median time": [each.p50_seconds for each in periods],
        "p95 time": [each.p95_seconds for each in periods],
    }


def over_time(result: RunResult) -> Iterator[Table]:
    """Yields the table of how a soak's figures moved while it ran."""
    if not result.soak or len(result.soak.slices) < 2:
        return
    slices = result.soak.slices
    rows = []
    for name, values in score_series(slices).items():
        if known := [each for each in values if each is not None]:
            rows.append((name, _sparkline(values, 1), *map(figure, (known[0], known[-1], min(known)))))
    for name, values in time_series(slices).items():
        if known := [each for each in values if each is not None]:
            line = _sparkline(values, max(known) or 1)
            rows.append((name, line, *map(seconds, (known[0], known[-1], max(known)))))
    took = timedelta(seconds=round(slices[-1].elapsed_seconds))
    footnote = (
        f"Each mark is about {counted(slices[0].trials, 'trial')}. Canaries run: {result.soak.canaries:,}."
    )
    yield from table(f"Over its {took}", ("", "start to end", "first", "last", "worst"), rows, footnote)


def _sparkline(values: Sequence[float | None], top: float) -> str:
    return "".join("·" if each is None else BLOCKS[int(each / top * (len(BLOCKS) - 1))] for each in values)


def trend(result: RunResult, most: int = MAX_NIGHTS) -> Iterator[Table]:
    """Yields the table of this soak and those before it."""
    nights = result.soak.nights[-most:] if result.soak else ()
    rows: list[list[TableCell | str]] = [
        [
            f"{each.started:%Y-%m-%d %H:%M}",
            TableCell(each.run, "dim"),
            f"{each.trials:,}",
            *map(figure, (each.passed, *(each.axes[axis] for axis in AXES))),
            seconds(each.p95_seconds),
        ]
        for each in nights
    ]
    if len(nights) > 1:
        yield from table("Night by night", ("started (UTC)", "run", "trials", "passed", *AXES, "p95"), rows)
