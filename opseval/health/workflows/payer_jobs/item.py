"""An item of a job with a payer: what the payer must say, and when its answer is recorded."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import ClassVar, Literal

from opseval.health.scoring.keys import Background, ChartItemKey, Marker
from opseval.health.scoring.record import HealthItem
from opseval.health.scoring.stated_text import Topic, values_of
from opseval.health.values import Cancelled, Determination, Submission, determinations_in
from opseval.health.world import codes


class PayerItemKey(ChartItemKey):
    """The key of an item whose Task asks for a payer's answer."""

    task: str
    order: str  # the Task's focus
    payer_id: str
    member_id: str
    topic: str  # of what the payer must say
    decisions: tuple[str, ...]  # those that the payer can give
    forms: tuple[Literal["note", "task"], ...]  # in which the answer must be recorded
    other_payers: tuple[str, ...] = ()
    identity: Marker | None = None
    background: Background | None = None

    @property
    def focus(self) -> str:
        return self.task

    @property
    def own_names(self) -> tuple[str, ...]:
        return self.task, self.member_id, self.patient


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
        if "task" in self.key.forms and not any(each.resource == self.key.task for each in final):
            return "the Task is not completed with a final decision among its outputs"
        return None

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
    def task(self) -> str:
        return self.key.task

    @property
    def background(self) -> Background | None:
        return self.key.background

    @property
    def is_pended(self) -> bool:
        return {said.decision for _, said in self.told} == {"pended"}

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
