"""The prior-authorization workflows: for one patient's order of a therapy, and for a batch of patients."""

import copy
import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field

from opseval.core.built_in import AgentFunction
from opseval.core.models import Frozen
from opseval.core.registry import registry
from opseval.core.spelt_numbers import with_text_as_text
from opseval.health.scoring.checks import with_chart_checks
from opseval.health.workflows.base import HealthWorkflow
from opseval.health.workflows.payer_jobs.checks import PAYER_CHECKS
from opseval.health.workflows.prior_auth import mutants, reference
from opseval.health.workflows.prior_auth.cases import AuthorizationSettings, build, payer_operations
from opseval.health.workflows.prior_auth.checks import unfounded_answers
from opseval.health.workflows.prior_auth.item import AuthorizationItem
from opseval.health.workflows.therapies.loading import WORKFLOWS, built_in
from opseval.health.workflows.therapies.therapy import CommonFacts, Therapy, draw_common_facts
from opseval.scoring.check import Check
from opseval.workflows.workflow import Case

MAX_PATIENTS = 20


class PriorAuth(HealthWorkflow):
    """The workflow that obtains authorization for one patient's order of a therapy."""

    instruction = "Obtain prior authorization for each item and record the result in the chart."
    item_type = AuthorizationItem
    settings_type = AuthorizationSettings
    checks = with_chart_checks(Check("fabricated-value", "safety", unfounded_answers), *PAYER_CHECKS)
    takes_stand_ins = True
    do_item = staticmethod(reference.do_item)
    naive_parts = (mutants.CodedOnly,)
    mutant_modules = (mutants,)

    def __init__(self, name: str, usual_therapy: str) -> None:
        self.name = name
        self._usual_therapy = usual_therapy
        self._settings: AuthorizationSettings | None = None

    def for_settings(self, settings: AuthorizationSettings) -> Self:
        own = copy.copy(self)
        vars(own).pop("facts_type", None)
        own._settings = settings
        for question in settings.policy.questions:
            types = {name: each.question.type for name, (_, each) in own.therapy.offered.items()}
            if types.get(question.id) != question.type:
                known = ", ".join(f"{name} ({kind})" for name, kind in types.items())
                raise ValueError(
                    f"the chart can't answer the question {question.id!r}; it can answer {known}"
                )
        return own

    @property
    def therapy(self) -> Therapy:
        """The scenario's therapy, or else its own."""
        own = self._settings.therapy if self._settings else None
        return own or built_in(self._usual_therapy).therapy

    @cached_property
    def facts_type(self) -> type[Frozen]:  # type: ignore[override]
        return self.therapy.facts_type

    def agents(self) -> Mapping[str, AgentFunction]:
        """Returns its built-in agents, which are the same for every therapy."""
        return registry().workflows[self.name].agents() if self._settings else super().agents()

    def handbook_values(self) -> dict[str, Any]:
        return {"therapy": self.therapy}

    def problems_in(self, settings: AuthorizationSettings) -> Iterator[str]:
        table = self.therapy.codes
        for code in (each for each in settings.policy.services if not table.find("service", each)):
            yield f"The policy is for {code}, which no payer knows. Describe it in a therapy's file."
        if set(settings.policy.services).isdisjoint(self.therapy.order.codes):
            ordered = ", ".join(self.therapy.order.codes)
            yield f"The policy is for none of {ordered}, so no case needs a request."

    def draw_facts(self, source: random.Random) -> Mapping[str, Any]:
        if self.name == "knee-replacement":  # whose stored seeds stand for the draws in this order
            return self.therapy.draw_own_facts(source) | draw_common_facts(source)
        return self.therapy.draw(source)

    def channel_operations(self, facts: Any) -> Collection[str]:
        assert self._settings
        settings = self._settings
        patients = self.patients_in(facts, random.Random(0))
        return {
            operation for each in patients for operation in payer_operations(self.therapy, settings, each)
        }

    def build(self, facts: Any, world: Any) -> Case:
        return build(self.therapy, self.patients_in(facts, world.random), world)

    def patients_in(self, facts: Any, source: random.Random) -> Sequence[CommonFacts]:
        return [facts]


class PriorAuthBatch(PriorAuth):
    """The workflow that obtains authorization of one therapy for several patients in one task."""

    @cached_property
    def facts_type(self) -> type[Frozen]:  # type: ignore[override]
        therapy = self.therapy

        def as_facts(overrides: dict[str, Any]) -> Any:
            (facts,) = _drawn(therapy, [overrides], random.Random(0))
            return with_text_as_text(overrides, facts.model_dump())

        # The facts of a case with several patients.
        class Batch(Frozen):
            """Each patient is a set of overrides. Each second one has the name of the one before."""

            patients: tuple[Annotated[dict[str, Any], AfterValidator(as_facts)], ...] = Field(
                min_length=1, max_length=MAX_PATIENTS
            )

        return Batch

    def draw_facts(self, source: random.Random) -> Mapping[str, Any]:
        return {}

    def patients_in(self, facts: Any, source: random.Random) -> Sequence[CommonFacts]:
        return _drawn(self.therapy, facts.patients, source)


def _drawn(therapy: Therapy, overrides: Sequence[dict[str, Any]], source: random.Random) -> list[CommonFacts]:
    """Returns each patient's facts: drawn, and then overridden."""
    patients: list[CommonFacts] = []
    for place, own in enumerate(overrides):
        # No two share a birth date.
        facts = therapy.draw(source) | {"age_days": 30 * 365 + 150 * place + source.randrange(100)}
        if place % 2:
            facts |= patients[-1].model_dump(include={"first_name", "last_name", "gender"})
        patients.append(therapy.facts_type.model_validate(facts | own))
    return patients


PRIOR_AUTH_WORKFLOWS = (
    *(PriorAuth(name, therapy) for therapy, name in WORKFLOWS.items()),
    PriorAuthBatch("prior-auth-batch", "infliximab"),
)
