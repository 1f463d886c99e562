"""Progress on stderr: a bar on a terminal, and elsewhere a plain line now and then."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress

from opseval.reports.text import console
from opseval.results import TrialResult

LINE_SECONDS = 5  # before the first line, and between the first two
MAX_LINE_SECONDS = 60


class Meter:
    def __init__(self, bar: progress.Progress, name: str) -> None:
        self._bar = bar
        self._task = bar.add_task(name, total=0, failed="")
        self._total = self._done = self._failed = 0
        self._gap_seconds = LINE_SECONDS
        self._next_line = time.monotonic() + LINE_SECONDS

    def expect(self, trials: int) -> None:
        self._total += trials
        self._bar.update(self._task, total=self._total)

    def saved(self, run_id: str, result: TrialResult) -> None:
        self.advance(f"Run {run_id}", failed=result.verdict != "pass")

    def advance(self, name: str, *, failed: bool = False) -> None:
        self._done, self._failed = self._done + 1, self._failed + failed
        failures = f", {self._failed:,} not passed" * (self._failed > 0)
        self._bar.update(self._task, completed=self._done, description=name, failed=failures)
        if self._bar.disable and time.monotonic() >= self._next_line:
            self._bar.console.print(f"{name}: {self._done:,} of {self._total:,} trials{failures}")
            self._next_line = time.monotonic() + self._gap_seconds
            self._gap_seconds = min(2 * self._gap_seconds, MAX_LINE_SECONDS)


@contextmanager
def meter(*, name: str = "Running trials", hidden: bool = False) -> Iterator[Meter]:
    errors = console(stderr=True)
    errors.quiet = hidden
    columns = (
        "{task.description}",
        progress.BarColumn(),
        "{task.completed:,}/{task.total:,}{task.fields[failed]}",
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    # FORCE_COLOR makes rich take a CI log for a terminal, and the bar would flood it.
    has_bar = errors.file.isatty() and errors.is_interactive and not hidden
    with progress.Progress(*columns, console=errors, transient=True, disable=not has_bar) as bar:
        yield Meter(bar, name)
