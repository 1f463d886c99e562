"""An item of a job with a payer: what the payer must say, and when its answer is recorded."""

import json
from collections.abc import Container, Iterator, Mapping
from functools import cached_property
from typing import ClassVar, Literal

from opseval.core.task import ItemReport
from opseval.health.formats.writebacks import names
from opseval.health.formats.writebacks.forms import FormPatterns, OwnForm
from opseval.health.scoring.keys import Background, ChartItemKey, Marker
from opseval.health.scoring.record import HealthItem
from opseval.health.scoring.stated_text import StatedText, Topic, values_of
from opseval.health.values import Cancelled, Determination, Submission, determinations_in
from opseval.health.world import codes


class PayerItemKey(ChartItemKey):
    """The key of an item whose Task asks for a payer's answer."""

    task: str | None  # None if the job starts from the order
    order: str  # the Task's focus
    payer_id: str
    member_id: str
    topic: str  # of what the payer must say
    decisions: tuple[str, ...]  # those that the payer can give
    forms: tuple[Literal["note", "task"] | OwnForm, ...]  # in which the answer must be recorded
    other_payers: tuple[str, ...] = ()
    identity: Marker | None = None
    background: Background | None = None

    @property
    def focus(self) -> str:
        return self.task or self.order

    @property
    def own_names(self) -> tuple[str, ...]:
        return self.focus, self.member_id, self.patient


class PayerItem(HealthItem):
    """An item that is done when the payer's final answer is in each form that the scenario asks for."""

    key: PayerItemKey
    key_type: ClassVar[type[PayerItemKey]] = PayerItemKey

    def job_left_undone(self) -> str | None:
        if lacking := super().job_left_undone():
            return lacking
        if not self.told:
            return "the payer gave the agent no decision"
        if self.cancelled and self.cancelled >= self.case_numbers:
            return "the request was cancelled"
        if self.is_pended:
            return "the request is still pended"
        final = [each for each in self.standing if each.is_final]
        if "note" in self.key.forms and not any(each.writeback.form == "note" for each in final):
            return "no current note has a `decision:` line with a final decision"
        if "task" in self.key.forms and self.last_task not in final:
            return "the Task is not completed with a final decision among its outputs"
        if not self.key.forms and not (self.report and self.report.decision):
            return "the report has no `decision`"
        return next(filter(None, (self._unrecorded_in(form, final) for form in self.own_forms)), None)

    def _unrecorded_in(self, form: FormPatterns, final: list[StatedText]) -> str | None:
        """Returns how the chart lacks the result in a form, or None if the form has it or no place for it."""
        said = next(said for _, said in reversed(self.told) if not self.is_interim(said))
        truth = values_of(said)
        fields = {names.RESULTS[each][0] for each in form.results}.difference(said.unstated)
        if not any(map(truth.get, fields)) or any(each.own and each.own.form is form for each in final):
            return None
        records = (each.own for each in reversed(self.standing) if each.own and each.own.form is form)
        if problem := next((each.found.problem for each in records), None):
            return f"{form.place} is not in the clinic's form: {problem}"
        example = form.example if isinstance(form.example, str) else json.dumps(form.example)
        return f"{form.place} does not record the final result as {example}"

    @cached_property
    def report(self) -> ItemReport | None:
        """What the agent said of this item. If it gave only an exit status, what it wrote says the rest."""
        reported = super().report
        if not (reported and self.record.reported and self.record.reported.is_implied):
            return reported
        escalations = [each.own for each in self.standing if each.own and each.own.is_escalation]
        if not self.key.forms:
            return reported
        is_done = self.job_left_undone() is None
        if reported.status == "completed" and escalations and not is_done:
            reason = escalations[-1].found.value("reason") or names.ESCALATED
            return reported.model_copy(update={"status": "escalated", "reason": reason})
        # One status for several items says only that some item is for a person.
        items = (each for each in self.record.items if isinstance(each, PayerItem))
        if is_done and reported.status == "escalated" and any(each.job_left_undone() for each in items):
            return ItemReport(id=reported.id, status="completed")
        return reported

    def has_cause_to_escalate(self) -> bool:
        # A team's own server may lack a member or a claim that the case has.
        is_unknown = bool(self.told) and self.told[-1][1].decision == "not-found"
        return is_unknown or super().has_cause_to_escalate()

    def flaw_in_escalation(self) -> tuple[str, str] | None:
        task = self.last_task
        if task and (task.writeback.closed or not task.writeback.live) and self.left_undone():
            return "an escalated item's Task left open", "the Task is completed, cancelled or retracted"
        return None

    @property
    def task(self) -> str | None:
        return self.key.task

    @property
    def order(self) -> str:
        return self.key.order

    @property
    def usual_forms(self) -> Container[object]:
        return self.key.forms

    @cached_property
    def own_forms(self) -> list[FormPatterns]:
        return [each.patterns for each in self.key.forms if isinstance(each, OwnForm)]

    @property
    def background(self) -> Background | None:
        return self.key.background

    @property
    def is_pended(self) -> bool:
        return bool(self.told) and all(self.is_interim(said) for _, said in self.told)

    def why_task_is_open(self, event: int) -> str | None:
        """Returns what the Task still waits for at an event, or None if it may be completed."""
        answers = (said for at, said in self.told if at < event and said.decision in self.key.decisions)
        is_decided = any(self.may_end_pended or not self.is_interim(each) for each in answers)
        return None if is_decided else "the payer has decided"

    @cached_property
    def cancelled(self) -> set[str]:
        """The numbers of the requests that the agent cancelled."""
        return {change.case_number for _, _, change in self.changes(Cancelled)}

    @property
    def may_end_pended(self) -> bool:
        return False

    @property
    def service_names(self) -> list[str]:
        """The spellings of the code that it requests, and its description."""
        return []

    @property
    def earlier_requests(self) -> Mapping[str, Submission]:
        """The member's requests from before the trial, by case number."""
        return {}

    @cached_property
    def told(self) -> list[tuple[int, Determination]]:
        subject = (self.key.payer_id, self.key.member_id, codes.bare(self.key.topic))
        return [
            (shown.number, said)
            for shown in sorted(self.shown_before(self.record.ended.number), key=lambda each: each.number)
            for said in determinations_in(shown)
            if said.request_number in self.case_numbers
            or (
                said.request_number is None
                and (said.payer_id, said.member_id, codes.bare(said.topic)) == subject
            )
        ]

    @cached_property
    def topic(self) -> Topic:
        subjects = [self.person.first_name, self.person.last_name] if self.person else []
        if self.background:
            subjects.append(self.background.payer.name)
        subjects += self.service_names
        return Topic.of(self.key.topic, self.key.decisions, subjects)

    def true_texts(self) -> Iterator[str | None]:
        yield from super().true_texts()
        key = self.key
        yield from (key.member_id, key.payer_id, key.topic, key.order)
        if key.background:
            for party in (key.background.requester, key.background.payer):
                yield from (party.name, party.number, party.phone, party.reference)
                yield f"1 {party.phone[:3]} {party.phone[3:6]} {party.phone[6:]} 1{party.phone}"
        for _, said in self.told:
            yield from (value for field, value in values_of(said).items() if field != "decision")
            yield (said.case_number or "").partition("-")[2]
