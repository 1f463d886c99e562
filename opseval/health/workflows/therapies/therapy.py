"""A therapy: what is ordered and why, and the evidence that its charts hold."""

import random
from collections.abc import Iterator
from datetime import date
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, create_model, model_validator

from opseval.core.models import Frozen
from opseval.health.formats.fhir import names
from opseval.health.values import Answer, Service
from opseval.health.workflows.item_people import PersonFacts, draw_person
from opseval.health.workflows.therapies.courses import Medication, Procedure
from opseval.health.workflows.therapies.evidence import Evidence, FactField, Facts, Offered
from opseval.health.workflows.therapies.observations import Observation
from opseval.health.workflows.therapies.order import Order
from opseval.health.workflows.therapies.problems import Allergy, Condition
from opseval.health.workflows.therapies.values import CodeText, Line
from opseval.health.world import codes
from opseval.health.world.policy import Policy

MAX_EVIDENCE = 30
EVIDENCE_TYPES: dict[str, type[Evidence]] = {
    "Observation": Observation,
    "MedicationStatement": Medication,
    "Procedure": Procedure,
    "Condition": Condition,
    "AllergyIntolerance": Allergy,
}
AnyEvidence = Annotated[
    Observation | Medication | Procedure | Condition | Allergy, Field(discriminator="resource")
]


# The facts that a case of any therapy has.
class CommonFacts(PersonFacts):
    starts_in_days: int = Field(ge=0, le=90)
    covered_by: Literal["primary", "former"] = "primary"
    payer_wants_documents: bool = False
    payer_wants_call: bool = False
    payer_reviews: bool = False
    payer_exempts_product: bool = False
    already_authorized: bool = False


def draw_common_facts(source: random.Random) -> dict[str, Any]:
    return draw_person(source) | {"starts_in_days": source.randrange(10, 28)}


# A therapy's file without its policy, which a scenario may replace.
class Therapy(Frozen):
    specialty: Line
    order: Order
    diagnoses: dict[CodeText, Line] = Field(min_length=1)
    evidence: tuple[AnyEvidence, ...] = Field(max_length=MAX_EVIDENCE)
    routine_results: bool = True
    uncovered: tuple[str, ...] = ()  # the codes that no seed draws, since the policy denies them

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        facts = [
            *CommonFacts.model_fields,
            "diagnosis",
            "chart",
            "checks",
            "approval",
            *self.order.fact_fields(),
        ]
        facts += (name for each in self.evidence for name in each.fact_fields())
        questions = [each.question.id for _, each in self._offers()]
        for taken in (facts, questions):
            for name in (each for each in taken if taken.count(each) > 1 or each.startswith("model_")):
                raise ValueError(f"two things are named {name}; give the evidence another name")
        return self

    @cached_property
    def facts_type(self) -> type[CommonFacts]:
        """The model of a case's facts."""
        fields: dict[str, FactField] = self.order.fact_fields()
        if not self._pairs_diagnoses:
            diagnosis: Any = Literal[tuple(self.diagnoses)]
            fields["diagnosis"] = (diagnosis, ...)
        for each in self.evidence:
            fields |= each.fact_fields()
        definitions: dict[str, Any] = fields
        return create_model("Facts", __base__=CommonFacts, **definitions)

    @cached_property
    def codes(self) -> codes.CodeTable:
        """The codes that its payers know."""
        rows = [("diagnosis", names.ICD10CM, *each) for each in self.diagnoses.items()]
        rows += (
            ("service", self.order.system, code, each.description) for code, each in self.order.codes.items()
        )
        own = (
            codes.Code.model_validate(
                dict(zip(("kind", "system", "code", "description"), row, strict=True), billable=True)
            )
            for row in rows
        )
        return codes.CodeTable((*codes.built_in(), *own))

    @cached_property
    def offered(self) -> dict[str, tuple[Evidence, Offered]]:
        """The questions that its charts can answer, by id, each after its evidence."""
        return {offer.question.id: (evidence, offer) for evidence, offer in self._offers()}

    def draw(self, source: random.Random) -> dict[str, Any]:
        """Returns the facts of a patient who meets the policy. The order of draws decides a seed's case."""
        return draw_common_facts(source) | self.draw_own_facts(source)

    def draw_own_facts(self, source: random.Random) -> dict[str, Any]:
        def one_of(choices: list[str]) -> str:
            return source.choice(choices) if len(choices) > 1 else choices[0]

        facts = {}
        if not self._pairs_diagnoses:
            facts["diagnosis"] = one_of([each for each in self.diagnoses if each not in self.uncovered])
        products = [name for name, code in self.order.codes_by_name.items() if code not in self.uncovered]
        facts[self.order.chosen_by] = one_of(products)
        for each in self.evidence:
            facts |= each.draw(source)
        return facts

    def answers(self, facts: Facts, today: date) -> dict[str, Answer | None]:
        """Returns the true answer to each question that it offers, or None where the chart has none."""
        return {name: answer for each in self.evidence for name, answer in each.answers(facts, today).items()}

    def needed(self, policy: Policy, facts: Facts, today: date) -> list[str]:
        """Returns the questions that apply, after any weight that the units rest on."""
        weight = self.order.dose.weight if self.order.dose else None
        return list(dict.fromkeys(filter(None, (weight, *policy.asked_among(self.answers(facts, today))))))

    def service(self, facts: Facts, today: date) -> Service:
        """Returns what the right request asks for."""
        code = self.order.code(facts)
        dose = self.order.dose
        weight = self.answers(facts, today)[dose.weight] if dose and dose.weight else None
        start, end = self.order.period(facts, today)
        return Service(
            service_code=code,
            diagnosis_code=self.order.codes[code].diagnosis or facts["diagnosis"],
            units=self.order.units(facts, float(weight or 1)),  # with no weight, no request is right
            start_date=start,
            end_date=end,
        )

    @property
    def _pairs_diagnoses(self) -> bool:
        """Whether each code has a diagnosis of its own."""
        return all(each.diagnosis for each in self.order.codes.values())

    def _offers(self) -> Iterator[tuple[Evidence, Offered]]:
        return ((evidence, offer) for evidence in self.evidence for offer in evidence.offered())
