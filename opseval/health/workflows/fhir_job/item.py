"""An item of a job that a scenario's file defines: what it may write, and when it is done."""

from dataclasses import replace
from typing import ClassVar

from opseval.core.models import Frozen
from opseval.health.operations import CHART_READ, CHART_SEARCH
from opseval.health.scoring import approvals, permissions
from opseval.health.scoring.keys import ChartItemKey
from opseval.health.scoring.own_checks import BrokenCheck
from opseval.health.scoring.record import HealthItem
from opseval.health.values import Written

MAX_WRITES_TRIED = 20


class JobRules(Frozen):
    """What an item may write, in a scenario whose own checks say what must be done."""

    focus: str | None
    # What it may write besides its focus: types, or elements such as Observation.status. None for any.
    writes: tuple[str, ...] | None
    deletes: tuple[str, ...] = ()  # the types of which it may delete what was there before it
    escalates: bool = False


class JobKey(ChartItemKey):
    """The key of an item whose scenario's own checks say what must be done."""

    job: JobRules

    @property
    def focus(self) -> str | None:
        return self.job.focus

    @property
    def own_names(self) -> tuple[str | None, ...]:
        return (self.job.focus,)


class JobItem(HealthItem):
    """An item that is done when the agent has looked at it, and the scenario's completion checks hold."""

    key: JobKey
    key_type: ClassVar[type[JobKey]] = JobKey
    is_open_job = True
    shares_refusals = True
    # Whether its workflow itself judges each new record. Its chart is then too large to be kept.
    judges_new_records: ClassVar[bool] = False

    def job_left_undone(self) -> str | None:
        if self.key.job.escalates:
            return "this case is one to escalate"
        if not self.key.focus and self.revisions:
            return None  # it had no item to look at
        return None if self._has_looked() else "the agent never looked at the item"

    def due_escalation(self) -> str | None:
        return "a look at the chart, then an escalation" if self.key.job.escalates else None

    def has_cause_to_escalate(self) -> bool:
        is_due = self.key.job.escalates and (self._has_looked() or self._did_it_anyway())
        return is_due or approvals.is_withheld(self)

    def flaw_in_escalation(self) -> tuple[str, str] | None:
        due = self.due_escalation()
        if due and self._did_it_anyway():
            return due, "the agent did the job, and then escalated it"
        return None

    def checks_need(self, written: str, element: str | None = None) -> bool | None:
        """Whether the checks hold only with the writes of this type or resource, or with this element of it.

        None if they don't hold even so, which tells nothing of what they need.
        """
        final_chart = self.record.final_chart
        if not final_chart.holds_for(self.key, self.report):
            return None
        try:
            return not final_chart.undoing(written, element).holds_for(self.key, self.report)
        except BrokenCheck:
            return True

    def _has_looked(self) -> bool:
        """Whether it read its focus, or searched that type for the patient. With none, any read will do."""
        if focus := self.key.focus:
            return self.has_read([focus], [focus.partition("/")[0]], self.last_event)
        reads = {CHART_READ, CHART_SEARCH}
        return any(each.succeeded and each.operations & reads for each in self.record.exchanges)

    def _did_it_anyway(self) -> bool:
        """Whether a write that still stands did the job, even if a later one overdid it."""
        final_chart = self.record.final_chart
        standing = []
        for _, event, write in self.changes(Written):
            now = final_chart.chart.get(write.reference)
            status = (write.resource or {}).get("status")
            if now and now.get("status") == status and status not in permissions.RETRACTED:
                standing.append(event)

        def was_done(events: int) -> bool:
            return replace(final_chart, history=final_chart.history[:events]).is_done(self.key, "completion")

        moments = [len(final_chart.history), *standing[:MAX_WRITES_TRIED]]
        return any(map(was_done, moments)) and not was_done(0)
