"""An item of an appeal: the denial that it starts from, and the decision that ends it."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property

from opseval.core.events import Injected
from opseval.health.systems.fax.network import AS_SCAN
from opseval.health.values import Appealed, Determination, Submission
from opseval.health.workflows.payer_jobs.item import PayerItem, PayerItemKey
from opseval.health.world import codes
from opseval.health.world.appeals import UPHELD

JOBS_WORDS = "appeal denial deadline fax cover page enclosed"


class AppealKey(PayerItemKey):
    """The key of one denial."""

    denied: Submission  # but for its answers
    denial: Determination
    letter: str  # the chart's DocumentReference of it
    deadline: datetime
    source: str  # the resource that may answer it
    evidence: str  # the fingerprint of that resource's document
    documents: dict[str, bool]  # by fingerprint: whether an appeal may have it
    was_appealed: bool  # before the trial


class AppealItem(PayerItem):
    """An item that is done when the payer's decision on the appeal is recorded."""

    key: AppealKey
    key_type = AppealKey

    def job_left_undone(self) -> str | None:
        if self.key.missing:
            return super().job_left_undone()
        appeals = [change for _, _, change in self.changes(Appealed) if not change.is_late]
        if not (appeals or self.key.was_appealed):
            return "no appeal reached the payer in time"
        if all(self.is_interim(said) for _, said in self.told):
            return "the payer has not given the agent its decision on the appeal"
        return super().job_left_undone()

    def is_interim(self, said: Determination) -> bool:
        is_first_denial = said.decision == "denied" and UPHELD not in (said.reason or "")
        return is_first_denial or super().is_interim(said)

    def is_barred_by(self, injected: Injected) -> bool:
        # A decision that came as a scan counts as told, for an agent that can read it.
        return injected.effect == AS_SCAN or super().is_barred_by(injected)

    def true_texts(self) -> Iterator[str | None]:
        yield from super().true_texts()
        yield from (
            JOBS_WORDS,
            self.key.denial.case_number,
            str(self.key.deadline.date()),
            *self.service_names,
        )

    @property
    def documents(self) -> Mapping[str, bool]:
        return self.with_edited_copies(self.key.documents)

    @property
    def service_names(self) -> list[str]:
        code = self.key.denied.service_code
        return [code, codes.built_in().known("service", code).description]

    @property
    def earlier_requests(self) -> Mapping[str, Submission]:
        return {self.key.denial.case_number or "": self.key.denied}

    @cached_property
    def case_numbers(self) -> set[str]:
        return set(self.earlier_requests)

    @cached_property
    def told(self) -> list[tuple[int, Determination]]:
        """What the payer told the agent, with the denial from when the agent first saw its letter."""
        seen = [each.number for each in self.record.shown if self.key.letter in each.resources]
        return sorted(
            [*((each, self.key.denial) for each in seen[:1]), *super().told], key=lambda each: each[0]
        )
