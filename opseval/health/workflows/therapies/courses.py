"""Evidence that is a course of treatment, with a first and a last day: a drug taken, or a procedure."""

import random
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Annotated, Any, Literal

from pydantic import Field

from opseval.health.formats.fhir import names
from opseval.health.reference.evidence import EXISTS, FIRST_DAY, LAST_DAY
from opseval.health.values import Answer
from opseval.health.workflows.chart_builder import ChartBuilder
from opseval.health.workflows.therapies.evidence import (
    YES_OR_NO,
    Evidence,
    FactField,
    Facts,
    Offered,
    days_outside,
    sentence_case,
)
from opseval.health.workflows.therapies.values import CodeSystem, Line, Spread, within
from opseval.health.world.policy import Rule

MAX_WEEKS = 520
MAX_DAYS_AGO = 7000
WEEKS_IF_TAKEN = 12  # where a policy asks that a drug was never taken


class _Course(Evidence):
    """A course that has ended. With 0 `weeks` there was none."""

    note_names = ("start", "end")

    weeks: Annotated[Spread, within(0, MAX_WEEKS)]
    ended_days_ago: Annotated[Spread, within(1, MAX_DAYS_AGO)] = Spread.of(35)

    def fact_fields(self) -> dict[str, FactField]:
        return {
            f"{self.id}_weeks": (int, Field(ge=0, le=MAX_WEEKS + 100, description="0 if there was none.")),
            f"{self.id}_ended_days_ago": (int, Field(ge=1, le=MAX_DAYS_AGO + 100)),
        }

    def draw(self, source: random.Random) -> dict[str, Any]:
        return {
            f"{self.id}_weeks": int(self.weeks.draw(source)),
            f"{self.id}_ended_days_ago": int(self.ended_days_ago.draw(source)),
        }

    def offered(self) -> Iterator[Offered]:
        where = f"{self.resource}, {names.name_of(self.system)} {self.code}."
        text = f"Has the member had {self.short_name}?"
        yield self._question("_taken", text, EXISTS, options=YES_OR_NO, help=where)
        yield self._question("_start", f"Date {self.short_name} was started", FIRST_DAY, help=where)
        yield self._question("_end", f"Date {self.short_name} ended", LAST_DAY)

    def answers(self, facts: Facts, today: date) -> dict[str, Answer | None]:
        period = self._period(facts, today)
        return {
            f"{self.id}_taken": "yes" if period else "no",
            f"{self.id}_start": period.get("start"),
            f"{self.id}_end": period.get("end"),
        }

    def breaking(self, rule: Rule) -> Iterator[dict[str, Any]]:
        weeks = f"{self.id}_weeks"
        if rule.one_of:
            yield {weeks: 0 if "yes" in rule.one_of else WEEKS_IF_TAKEN}
        if rule.field == f"{self.id}_end":
            yield from ({f"{self.id}_ended_days_ago": each} for each in days_outside(rule))
            return
        if rule.at_least is not None:
            yield {weeks: max(1, int(rule.at_least) // 14)}
            yield {weeks: 1, f"{self.id}_ended_days_ago": 1}
        if rule.at_most is not None:
            yield {weeks: int(rule.at_most) // 7 + 4}

    def _period(self, facts: Facts, today: date) -> dict[str, str]:
        """Returns its `start` and its `end`, or nothing if there was none."""
        weeks = facts[f"{self.id}_weeks"]
        end = today - timedelta(facts[f"{self.id}_ended_days_ago"])
        return {"start": str(end - timedelta(weeks=weeks)), "end": str(end)} if weeks else {}

    def _sentence(self, facts: Facts, today: date, verb: str, outcome: str) -> str:
        period = self._period(facts, today)
        name = sentence_case(self.short_name)
        if not period:
            return self.note_if_none or f"{name} has never been {verb}."
        return self._filled(
            f"{name} was {verb} from {period['start']} to {period['end']}, {outcome}.", **period
        )


class Medication(_Course):
    """A drug in the medication history."""

    resource: Literal["MedicationStatement"]
    system: CodeSystem = names.RXNORM
    dosage: Line = "As directed"

    def add(self, chart: ChartBuilder, facts: Facts, today: date) -> None:
        never = {"start": str(today - timedelta(1800)), "end": str(today - timedelta(14))}
        chart.medication_taken(f"retracted {self.id}", self.concept, never, "entered-in-error", self.dosage)
        if period := self._period(facts, today):
            chart.medication_taken(self.id, self.concept, period, "stopped", self.dosage)

    def sentence(self, facts: Facts, today: date) -> str:
        return self._sentence(facts, today, "taken", "and stopped for lack of benefit")


class Procedure(_Course):
    """A treatment that was attended, such as physical therapy."""

    resource: Literal["Procedure"]
    system: CodeSystem = names.SNOMED

    def add(self, chart: ChartBuilder, facts: Facts, today: date) -> None:
        missed = {"start": str(today - timedelta(900)), "end": str(today - timedelta(10))}
        courses = {
            f"retracted {self.id}": ("not-done", missed),
            self.id: ("completed", self._period(facts, today)),
        }
        for name, (status, period) in courses.items():
            if period:
                chart.about("Procedure", name, status=status, code=self.concept, performedPeriod=period)

    def sentence(self, facts: Facts, today: date) -> str:
        return self._sentence(facts, today, "attended", "with no lasting benefit")
