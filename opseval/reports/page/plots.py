"""A soak's figures as lines, in percent of a plot's width and height."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from math import floor

from opseval.core.results import Soak, SoakPeriod
from opseval.reports.soaks import Series, score_series, seconds, time_series
from opseval.reports.tables import figure


@dataclass(frozen=True)
class Line:
    """One series of a plot."""

    name: str
    points: list[tuple[float, float, str]]  # across, down, and what it says


@dataclass(frozen=True)
class Plot:
    """A titled set of lines, with the labels at the ends of its axes."""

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


def _pair(when: str, periods: Sequence[SoakPeriod], labels: list[str]) -> Iterator[Plot]:
    """Yields a plot of the scores, and one of the times."""
    scores = score_series(periods)
    low = min(0.9, floor(min(_known(scores), default=0) * 10) / 10)
    yield _plot(f"Scores, {when}", scores, labels, low, 1, figure)
    times = time_series(periods)
    high = max(_known(times), default=0) or 1
    yield _plot(f"Real time for a trial, {when}", times, labels, 0, high, seconds)


def _known(series: Series) -> list[float]:
    return [value for each in series.values() for value in each if value is not None]


def _plot(
    title: str, series: Series, labels: list[str], low: float, high: float, as_text: Callable[[float], str]
) -> Plot:
    lines = []
    for name, values in series.items():
        points = [
            (100 * n / (len(values) - 1), 100 * (high - each) / (high - low), f"{labels[n]}: {as_text(each)}")
            for n, each in enumerate(values)
            if each is not None
        ]
        lines.append(Line(name, points))
    return Plot(title, lines, as_text(high), as_text(low), labels[0], labels[-1])
