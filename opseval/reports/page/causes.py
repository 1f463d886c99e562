"""The causes of a run's failures, each with its fix."""

from collections.abc import Iterator
from dataclasses import dataclass

from opseval.core.results import Cause
from opseval.reports.fixes import fix_for
from opseval.reports.page.rows import cause_name
from opseval.reports.tables import causes_by_title
from opseval.reports.text import copyable
from opseval.runs.stored import Run


@dataclass(frozen=True)
class CauseRow:
    """A cause, as the page shows it."""

    cause: Cause
    name: str
    fix: str
    command: str


def cause_tables(run: Run, most: int) -> Iterator[tuple[str, list[CauseRow], int]]:
    """Yields each title with its causes, and the number of those that are left out."""
    for title, causes in causes_by_title(run.result):
        yield title, [_row(run, each) for each in causes[:most]], max(0, len(causes) - most)


def _row(run: Run, cause: Cause) -> CauseRow:
    finding = run.trial(cause.trial).main_finding
    return CauseRow(
        cause, cause_name(cause.key), fix_for(finding) if finding else "", copyable(cause.replay or "")
    )
