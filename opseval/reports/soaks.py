"""A soak's tables: its own night, and the nights before."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from opseval.core.models import counted
from opseval.core.results import AXES, RunResult, SoakPeriod
from opseval.reports.tables import Table, TableCell, figure, table

BLOCKS = "▁▂▃▄▅▆▇█"
MAX_NIGHTS = 7


def seconds(value: float | None) -> str:
    return "-" if value is None else f"{value:,.{2 if value < 10 else 0}f} s"


def series(stretches: Sequence[SoakPeriod]) -> dict[str, list[float | None]]:
    """The shares first, and then the two latencies."""
    return {
        "pass rate": [each.passed for each in stretches],
        **{axis: [each.axes[axis] for each in stretches] for axis in AXES},
        "median time": [each.p50_seconds for each in stretches],
        "p95 time": [each.p95_seconds for each in stretches],
    }


def course(result: RunResult) -> Iterator[Table]:
    if not result.soak or len(slices := result.soak.slices) < 2:
        return
    rows = []
    for name, values in series(slices).items():
        if known := [each for each in values if each is not None]:
            is_time = name.endswith("time")
            top, worst, spell = (max(known) or 1, max(known), seconds) if is_time else (1, min(known), figure)
            line = "".join(
                "·" if each is None else BLOCKS[int(each / top * (len(BLOCKS) - 1))] for each in values
            )
            rows.append((name, line, spell(known[0]), spell(known[-1]), spell(worst)))
    took = timedelta(seconds=round(slices[-1].elapsed_seconds))
    footnote = (
        f"Each mark is about {counted(slices[0].trials, 'trial')}. Canaries run: {result.soak.canaries:,}."
    )
    yield from table(f"Over its {took}", ("", "start to end", "first", "last", "worst"), rows, footnote)


def trend(result: RunResult, most: int = MAX_NIGHTS) -> Iterator[Table]:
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
