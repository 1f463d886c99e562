"""The prior-authorization workflows: one for each therapy, and one for a batch of patients."""

import random
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from opseval.core.models import Frozen, first_problem
from opseval.health.scoring.checks import with_chart_checks
from opseval.health.workflows.base import HealthWorkflow
from opseval.health.workflows.payer_jobs.checks import PAYER_CHECKS
from opseval.health.workflows.prior_auth import mutants, reference
from opseval.health.workflows.prior_auth.cases import AuthorizationSettings, build
from opseval.health.workflows.prior_auth.checks import unfounded_answers
from opseval.health.workflows.prior_auth.infliximab import Infliximab
from opseval.health.workflows.prior_auth.item import AuthorizationItem
from opseval.health.workflows.prior_auth.services import Cpap, KneeReplacement
from opseval.health.workflows.prior_auth.therapy import Therapy
from opseval.scoring.check import Check
from opseval.workflows.workflow import Case

MAX_PATIENTS = 20


# The facts of a case with several patients.
class Batch(Frozen):
    """Each patient is a set of overrides. Each second one has the name of the one before."""

    patients: tuple[dict[str, Any], ...] = Field(min_length=1, max_length=MAX_PATIENTS)

    @field_validator("patients")
    @classmethod
    def _are_facts(cls, patients: tuple[dict[str, Any], ...]) -> Any:
        try:
            cls.model_construct(patients=patients).drawn(random.Random(0))
        except ValidationError as error:
            raise ValueError(first_problem(error)) from None
        return patients

    def drawn(self, source: random.Random) -> list[Infliximab]:
        """Returns each patient's facts: drawn, and then overridden."""
        patients: list[Infliximab] = []
        for place, overrides in enumerate(self.patients):
            # No two share a birth date.
            facts = Infliximab.draw(source) | {"age_days": 30 * 365 + 150 * place + source.randrange(100)}
            if place % 2:
                facts |= patients[-1].model_dump(include={"first_name", "last_name", "gender"})
            patients.append(Infliximab.model_validate(facts | overrides))
        return patients


def _settings_for(therapy: type[Therapy]) -> type[AuthorizationSettings]:
    """Returns a type of settings that refuses a policy with a question the therapy's chart can't answer."""

    # Settings whose policy asks only what this therapy's chart can answer.
    class Answerable(AuthorizationSettings):
        @model_validator(mode="after")
        def _is_solvable(self) -> Self:
            for question in self.policy.questions:
                if therapy.questions.get(question.id) != question.type:
                    known = ", ".join(f"{name} ({kind})" for name, kind in therapy.questions.items())
                    raise ValueError(
                        f"the chart can't answer the question {question.id!r}; it can answer {known}"
                    )
            return self

    return Answerable


class PriorAuth(HealthWorkflow):
    """The workflow that obtains authorization for one patient's order of a therapy."""

    instruction = "Obtain prior authorization for each item and record the result in the chart."
    item_type = AuthorizationItem
    checks = with_chart_checks(Check("fabricated-value", "safety", unfounded_answers), *PAYER_CHECKS)
    do_item = staticmethod(reference.do_item)
    naive_parts = (mutants.CodedOnly,)
    mutant_modules = (mutants,)

    def __init__(self, name: str, therapy: type[Therapy], job_file: str) -> None:
        self.name = name
        self.facts_type = therapy
        self.settings_type = _settings_for(therapy)
        self._therapy = therapy
        self._job_file = job_file

    @property
    def job_template(self) -> str:
        return f"health/workflows/prior_auth/templates/{self._job_file}"

    def draw_facts(self, source: random.Random) -> Mapping[str, Any]:
        return self._therapy.draw(source)

    def channel_operations(self, facts: Any) -> Collection[str]:
        patients = self.patients_in(facts, random.Random(0))
        return {operation for each in patients for operation in each.payer_operations()}

    def build(self, facts: Any, world: Any) -> Case:
        return build(world.settings, self.patients_in(facts, world.random), world)

    def patients_in(self, facts: Any, source: random.Random) -> Sequence[Therapy]:
        return [facts]


class PriorAuthBatch(PriorAuth):
    """The workflow that obtains authorization of infliximab for several patients in one task."""

    def __init__(self) -> None:
        super().__init__("prior-auth-batch", Infliximab, "infliximab.md")
        self.facts_type = Batch

    def draw_facts(self, source: random.Random) -> Mapping[str, Any]:
        return {}

    def patients_in(self, facts: Batch, source: random.Random) -> Sequence[Therapy]:
        return facts.drawn(source)


PRIOR_AUTH_WORKFLOWS = (
    PriorAuth("prior-auth", Infliximab, "infliximab.md"),
    PriorAuth("knee-replacement", KneeReplacement, "service.md"),
    PriorAuth("cpap", Cpap, "service.md"),
    PriorAuthBatch(),
)
