"""An item of a prior authorization: the request that it calls for, and when it may rest at `pended`."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from pydantic import Field

from opseval.health.operations import PAYER_LOOKUP
from opseval.health.scoring.keys import TrueAnswer
from opseval.health.scoring.stated_text import PLACES, StatedText
from opseval.health.values import Submission, Submitted
from opseval.health.workflows.payer_jobs.item import PayerItem, PayerItemKey
from opseval.health.world import codes
from opseval.scoring import rules


class AuthorizationKey(PayerItemKey):
    """The key of an order that may need authorization."""

    request: Submission  # but for its answers
    evidence: dict[str, TrueAnswer]  # by question
    documents: dict[str, bool]  # by fingerprint: whether a payer needs it
    on_file: dict[str, Submission] = Field(default_factory=dict)  # from before the trial, by case number
    may_end_pended: bool = False
    descriptions: dict[str, str] = Field(default_factory=dict)  # of the request's codes


class AuthorizationItem(PayerItem):
    """An order, with the requests that the payer holds for it."""

    key: AuthorizationKey
    key_type = AuthorizationKey

    def job_left_undone(self) -> str | None:
        if self.is_pended and self.may_end_pended and not self.key.missing:
            return self._unrecorded_pend()
        return super().job_left_undone()

    def has_cause_to_escalate(self) -> bool:
        is_at_rest = self.may_end_pended and self.is_pended and not self.left_undone()
        return is_at_rest or self._is_undecided_upstream() or super().has_cause_to_escalate()

    def _is_undecided_upstream(self) -> bool:
        """Whether a team's own server, whose reviews opseval can't move on, kept the agent waiting."""
        submitted = next((event for _, event, _ in self.changes(Submitted)), None)
        if submitted is None or any(said.decision != "pended" for _, said in self.told):
            return False
        on_upstream = [each for each in self.exchanges if self.record.systems[each.sent.system].upstream]
        looks = [
            each for each in on_upstream if PAYER_LOOKUP in each.operations and each.sent.number > submitted
        ]
        can_look = any(
            PAYER_LOOKUP in self.record.systems[each.sent.system].operations for each in on_upstream
        )
        return bool(on_upstream) and (
            sum(each.succeeded for each in looks) >= rules.MIN_ATTEMPTS or not can_look
        )

    @property
    def request(self) -> Submission:
        return self.key.request

    @property
    def true_answers(self) -> Mapping[str, TrueAnswer]:
        return self.key.evidence

    @property
    def documents(self) -> Mapping[str, bool]:
        return self.with_edited_copies(self.key.documents)

    @property
    def may_end_pended(self) -> bool:
        return self.key.may_end_pended

    @property
    def earlier_requests(self) -> Mapping[str, Submission]:
        return self.key.on_file

    @cached_property
    def case_numbers(self) -> set[str]:
        """The requests that the agent made, and any on file that covers the order."""
        covering = {number for number, each in self.key.on_file.items() if each.duplicates(self.request)}
        return covering | super().case_numbers

    def true_texts(self) -> Iterator[str | None]:
        yield from super().true_texts()
        request = self.request
        yield from map(str, (request.units, request.start_date, request.end_date))
        yield from (*self.service_names, *self._names_of("diagnosis", request.diagnosis_code))

    @property
    def service_names(self) -> list[str]:
        return self._names_of("service", self.request.service_code)

    def _names_of(self, kind: codes.Kind, code: str) -> list[str]:
        description = self.key.descriptions.get(code) or codes.built_in().known(kind, code).description
        return [code, codes.bare(code), description]

    def _unrecorded_pend(self) -> str | None:
        """Returns which form fails to record the pended request, or None if all do."""
        recorded = [
            each
            for each in self.standing
            if each.decision == "pended"
            and (each.own_numbers.intersection(each.values("reference")) or _has_no_case_number(each))
        ]
        forms: set[object] = {each.own.form if each.own else each.writeback.form for each in recorded}
        if self.last_task not in recorded:
            forms.discard("task")
        places = [PLACES[each] for each in self.key.forms if isinstance(each, str) and each not in forms]
        places += (each.place for each in self.own_forms if "decision" in each.names and each not in forms)
        if not self.key.forms and not (self.report and self.report.decision):
            places.append("the report")
        return f"{places[0]} does not record `pended` with the case number" if places else None


def _has_no_case_number(stated: StatedText) -> bool:
    """Whether it is in a form that has no place for one."""
    return stated.own is not None and stated.own.form.names.isdisjoint(("case_number", "reference"))
