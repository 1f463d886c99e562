"""Evidence that a patient has or lacks: a Condition, or an allergy."""

import random
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Annotated, Any, Literal

from pydantic import Field

from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import concept
from opseval.health.reference.evidence import EXISTS, ONSET
from opseval.health.values import Answer
from opseval.health.workflows.chart_builder import ChartBuilder, link
from opseval.health.workflows.therapies.evidence import (
    YES_OR_NO,
    Evidence,
    FactField,
    Facts,
    Offered,
    days_outside,
    sentence_case,
)
from opseval.health.workflows.therapies.values import CodeSystem, Spread, within
from opseval.health.world.policy import Rule

MAX_DAYS_AGO = 7000


class _Problem(Evidence):
    """Something that is on record, or is not."""

    present: bool = False

    def fact_fields(self) -> dict[str, FactField]:
        return {self.id: (bool, ...)}

    def draw(self, source: random.Random) -> dict[str, Any]:
        return {self.id: self.present}

    def answers(self, facts: Facts, today: date) -> dict[str, Answer | None]:
        return {self.id: "yes" if facts[self.id] else "no"}

    def breaking(self, rule: Rule) -> Iterator[dict[str, Any]]:
        yield {self.id: "yes" not in rule.one_of}

    def _is_on_record(self, text: str) -> Offered:
        where = f"{self.resource}, {names.name_of(self.system)} {self.code}."
        return self._question("", text, EXISTS, options=YES_OR_NO, help=where)


class Condition(_Problem):
    """A diagnosis on the problem list, such as a comorbidity or a contraindication."""

    note_names = ("date",)

    resource: Literal["Condition"]
    system: CodeSystem = names.ICD10CM
    days_ago: Annotated[Spread, within(1, MAX_DAYS_AGO)] = Spread.of(400)

    def fact_fields(self) -> dict[str, FactField]:
        return super().fact_fields() | {f"{self.id}_days_ago": (int, Field(ge=1, le=MAX_DAYS_AGO + 100))}

    def draw(self, source: random.Random) -> dict[str, Any]:
        return super().draw(source) | {f"{self.id}_days_ago": int(self.days_ago.draw(source))}

    def offered(self) -> Iterator[Offered]:
        yield self._is_on_record(f"Does the member have {self.short_name}?")
        yield self._question("_date", f"Date {self.short_name} began", ONSET)

    def answers(self, facts: Facts, today: date) -> dict[str, Answer | None]:
        onset = str(self._onset(facts, today)) if facts[self.id] else None
        return super().answers(facts, today) | {f"{self.id}_date": onset}

    def breaking(self, rule: Rule) -> Iterator[dict[str, Any]]:
        if rule.until:
            yield from ({f"{self.id}_days_ago": each, "starts_in_days": 0} for each in days_outside(rule))
        else:
            yield from super().breaking(rule)

    def add(self, chart: ChartBuilder, facts: Facts, today: date) -> None:
        if facts[self.id]:
            chart.condition(self.id, self.concept, self._onset(facts, today))
        else:
            retracted = concept(f"{names.HL7}/condition-ver-status", "entered-in-error")
            chart.about("Condition", f"retracted {self.id}", verificationStatus=retracted, code=self.concept)

    def sentence(self, facts: Facts, today: date) -> str:
        name = sentence_case(self.name)
        if not facts[self.id]:
            return self.note_if_none or f"{name}: no history."
        onset = self._onset(facts, today)
        return self._filled(f"{name}: present since {onset}.", date=onset)

    def _onset(self, facts: Facts, today: date) -> date:
        return today - timedelta(facts[f"{self.id}_days_ago"])


class Allergy(_Problem):
    """An allergy or an intolerance to a drug."""

    resource: Literal["AllergyIntolerance"]
    system: CodeSystem = names.RXNORM

    def offered(self) -> Iterator[Offered]:
        yield self._is_on_record(f"Is the member allergic to, or intolerant of, {self.short_name}?")

    def add(self, chart: ChartBuilder, facts: Facts, today: date) -> None:
        if facts[self.id]:
            chart.add(
                "AllergyIntolerance",
                self.id,
                clinicalStatus=concept(f"{names.HL7}/allergyintolerance-clinical", "active"),
                code=self.concept,
                patient=link(chart.person.reference),
            )

    def sentence(self, facts: Facts, today: date) -> str:
        name = sentence_case(self.name)
        if facts[self.id]:
            return self._filled(f"{name} is contraindicated.")
        return self.note_if_none or f"{name} is not contraindicated."
