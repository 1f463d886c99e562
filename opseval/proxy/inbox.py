"""Takes an agent's report, however it arrives: by a POST, in a file or in a reply."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from opseval.core.task import MAX_REPORT_BYTES, MalformedReport, Report, Task, parse_report


class NotFinal(MalformedReport):
    """A report of work under way, which is malformed only if nothing better follows."""


Reader = Callable[[bytes, Task], Report]


@dataclass
class ReportInbox:
    """The place where the report for one task arrives."""

    task: Task
    texts: list[str]  # every report of the trial, as it was written
    read: Reader = parse_report
    report: Report | MalformedReport | None = None
    reported: asyncio.Event = field(default_factory=asyncio.Event)

    def take(self, content: bytes, read: Reader | None = None) -> Report | MalformedReport:
        """Reads a report, and returns it or what is wrong with it.

        A good report stands until another good one replaces it.
        """
        try:
            taken: Report | MalformedReport = (read or self.read)(content, self.task)
        except MalformedReport as error:
            taken = error
        if not isinstance(taken, NotFinal):
            self.texts.append(content[:MAX_REPORT_BYTES].decode(errors="replace"))
        if isinstance(taken, Report):
            self.reported.set()
        if isinstance(taken, Report) or not isinstance(self.report, Report):
            self.report = taken
        return taken
