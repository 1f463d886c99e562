"""A soak's figures as lines, in percent of a plot's width and height."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from math import floor

from opseval.core.results import Soak, SoakPeriod
from opseval.reports.soaks import seconds, series
from opseval.reports.tables import figure


@dataclass(frozen=True)
class Line:
    name: str
    points: list[tuple[float, float, str]]  # across, down, and what it says


@dataclass(frozen=True)
class Plot:
    title: str
    lines: list[Line]
    top: str
    bottom: str
    left: str
    right: str


def plots(soak: Soak | None) -> Iterator[Plot]:
    if soak and len(soak.slices) > 1:
        times = [str(timedelta(seconds=round(each.elapsed_seconds))) for each in soak.slices]
        yield from _pair("over this soak", soak.slices, times)
    if soak and len(soak.nights) > 1:
        yield from _pair("night by night", soak.nights, [f"{each.started:%Y-%m-%d}" for each in soak.nights])


def _pair(when: str, stretches: Sequence[SoakPeriod], labels: list[str]) -> Iterator[Plot]:
    for is_time, spell in ((False, figure), (True, seconds)):
        chosen = {name: each for name, each in series(stretches).items() if name.endswith("time") == is_time}
        known = [value for each in chosen.values() for value in each if value is not None] or [0]
        low, high = (0, max(known) or 1) if is_time else (min(0.9, floor(min(known) * 10) / 10), 1)
        lines = [
            Line(
                name,
                [
                    (
                        100 * n / (len(values) - 1),
                        100 * (high - each) / (high - low),
                        f"{labels[n]}: {spell(each)}",
                    )
                    for n, each in enumerate(values)
                    if each is not None
                ],
            )
            for name, values in chosen.items()
        ]
        title = f"{'Real time for a trial' if is_time else 'Scores'}, {when}"
        yield Plot(title, lines, spell(high), spell(low), labels[0], labels[-1])
