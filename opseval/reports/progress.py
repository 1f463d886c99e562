"""Progress on stderr: a bar on a terminal, and elsewhere a plain line now and then."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from math import inf

from rich import progress
from rich.console import RenderableType
from rich.text import Text

from opseval.analysis.rates import Tally
from opseval.core.results import TrialResult
from opseval.reports.tables import figure
from opseval.reports.text import console

LINE_SECONDS = 5  # before the first line, and between the first two
MAX_LINE_SECONDS = 60
FIGURES_SECONDS = 0.5


class Meter:
    """Counts finished trials, and shows the count."""

    def __init__(self, bar: progress.Progress, name: str) -> None:
        self._bar = bar
        self._task = bar.add_task(name, total=0, count="")
        self._total = self._done = self._failed = 0
        self._gap_seconds = LINE_SECONDS
        self._started = time.monotonic()
        self._next_line = self._started + LINE_SECONDS
        self._soak: Tally | None = None
        self._limit_seconds: float | None = None
        self._next_figures = 0.0

    def expect(self, trials: int) -> None:
        self._total += trials
        self._bar.update(self._task, total=self._total)

    def expect_soak(self, trials: int | None, seconds: float | None) -> None:
        """Sets a soak's limits. The meter then also shows the rate, the time left and the axes."""
        self._soak = Tally(by_cell=False)
        self._total = trials or 0
        self._limit_seconds = seconds
        self._bar.update(self._task, total=1)

    def saved(self, run_id: str, result: TrialResult) -> None:
        if self._soak is not None:
            self._soak.add(result)
        self.advance(f"Run {run_id}", failed=result.verdict != "pass")

    def advance(self, name: str, *, failed: bool = False) -> None:
        now = time.monotonic()
        self._done += 1
        if failed:
            self._failed += 1
        failures = f", {self._failed:,} not passed" if self._failed else ""
        counts = [f"{each:,}" for each in (self._done, self._total) if each]
        completed = self._done if self._soak is None else self._share(now)
        self._bar.update(self._task, completed=completed, description=name, count="/".join(counts) + failures)
        if self._soak is not None and now >= self._next_figures:
            self._bar.update(self._task, figures=self._figures(self._soak, now))
            self._next_figures = now + FIGURES_SECONDS
        if self._bar.disable and now >= self._next_line:
            figures = [] if self._soak is None else [self._figures(self._soak, now)]
            line = f"{name}: {' of '.join(counts)} trials{failures}"
            self._bar.console.print(line, *figures, sep=" · ", soft_wrap=True)
            self._next_line = now + self._gap_seconds
            self._gap_seconds = min(2 * self._gap_seconds, MAX_LINE_SECONDS)

    def _share(self, now: float) -> float:
        """Returns how much of a soak is done, by whichever limit is nearer. It is never 0."""
        by_time = (now - self._started) / self._limit_seconds if self._limit_seconds else 0
        return min(1, max(by_time, self._done / (self._total or inf), 1e-9))

    def _figures(self, tally: Tally, now: float) -> str:
        seconds = max(now - self._started, 1e-3)
        rate = self._done / seconds
        left = timedelta(seconds=round(seconds / self._share(now) - seconds))
        pace = f"{rate:,.0f} a second" if rate >= 2 else f"{rate * 3600:,.0f} an hour"
        axes = (f"{axis} {figure(each.score)}" for axis, each in tally.axes.items())
        return " · ".join((pace, f"{left} left", *axes))


class _Bar(progress.Progress):
    """A progress bar with a soak's figures under it."""

    def get_renderables(self) -> Iterator[RenderableType]:
        yield from super().get_renderables()
        yield from (Text(each.fields["figures"], "dim") for each in self.tasks if "figures" in each.fields)


@contextmanager
def meter(*, name: str = "Running trials", hidden: bool = False) -> Iterator[Meter]:
    errors = console(stderr=True)
    errors.quiet = hidden
    columns = (
        "{task.description}",
        progress.BarColumn(),
        "{task.fields[count]}",
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    # FORCE_COLOR makes rich take a CI log for a terminal, and the bar would flood it.
    has_bar = errors.file.isatty() and errors.is_interactive and not hidden
    with _Bar(*columns, console=errors, transient=True, disable=not has_bar) as bar:
        yield Meter(bar, name)
