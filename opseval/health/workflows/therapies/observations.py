"""Evidence that is an Observation: a measurement, or a result such as negative or positive."""

import random
import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from opseval.core.models import AnyCase, CommaSeparated
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.units import CONVERSIONS
from opseval.health.reference.evidence import DATE, RESULT, VALUE
from opseval.health.values import Answer
from opseval.health.workflows.chart_builder import ChartBuilder, LabTest
from opseval.health.workflows.therapies.evidence import (
    Evidence,
    FactField,
    Facts,
    Offered,
    days_outside,
    sentence_case,
)
from opseval.health.workflows.therapies.values import CodeSystem, Line, Spread, Word, within
from opseval.health.world.policy import Rule

MAX_DAYS_AGO = 7000
OLDER_BY_DAYS = 700
RETRACTED_DAYS_AGO = 3
CONVERSION_ERROR = 0.05  # of a value that was turned into pounds, inches or Fahrenheit, and back
CATEGORIES = Literal["laboratory", "vital-signs", "procedure", "exam", "imaging", "survey", "social-history"]


class Observation(Evidence):
    """A test. It has a `unit` and a number as its `value`, or `options` and one of those."""

    note_names = ("value", "date")

    resource: Literal["Observation"]
    system: CodeSystem = names.LOINC
    category: Annotated[CATEGORIES, AnyCase] = "laboratory"
    unit: Line | None = None
    options: Annotated[tuple[Word, ...], CommaSeparated] = ()
    value: Spread | None = None
    result: Word | None = None
    give_or_take: float = Field(0, ge=0, le=1000)
    decimals: int = Field(1, ge=0, le=3)
    tolerance: float = Field(0, ge=0, le=1000)
    days_ago: Annotated[Spread, within(1, MAX_DAYS_AGO)] = Spread.of(20)
    distractors: bool = True
    fact: str | None = Field(None, pattern=r"^[a-z][a-z0-9_]{0,39}$")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        is_measurement = self.unit and self.value and not (self.options or self.result)
        is_result = self.options and self.result and not (self.unit or self.value)
        if not (is_measurement or is_result):
            raise ValueError("give a `unit` and a `value`, or else `options` and a `result`")
        if is_result and self.result not in self.options:
            raise ValueError(f"its result must be one of its options: {', '.join(self.options)}")
        if not all(re.fullmatch(r"[a-z0-9]+([ -][a-z0-9]+)*", each) for each in self.options):
            raise ValueError("write each option in letters and digits, since every channel must carry it")
        return self

    @property
    def value_fact(self) -> str:
        return self.fact or self._value_question

    @property
    def allowed_error(self) -> float:
        return max(self.tolerance, CONVERSION_ERROR if self.unit in CONVERSIONS else 0)

    def fact_fields(self) -> dict[str, FactField]:
        value_type: Any = (
            Literal[self.options] if self.options else Annotated[float, Field(ge=-99_999, le=99_999)]
        )
        return {
            self.value_fact: (value_type | None, Field(description="null if the chart has no valid result.")),
            f"{self.id}_days_ago": (int, Field(ge=1, le=MAX_DAYS_AGO + 100)),
        }

    def draw(self, source: random.Random) -> dict[str, Any]:
        value: Answer | None = self.result
        if self.value:
            value = self.value.draw(source, self.decimals)
            if self.give_or_take:
                value = round(value + source.uniform(-self.give_or_take, self.give_or_take), self.decimals)
        return {self.value_fact: value, f"{self.id}_days_ago": int(self.days_ago.draw(source))}

    def offered(self) -> Iterator[Offered]:
        where = f"{names.name_of(self.system)} {self.code}"
        if self.value:
            more = {"type": "number", "signed": self.value.ends[0] < 0, "help": f"{where}, in {self.unit}."}
            yield self._question("", f"Most recent {self.short_name}", f"{VALUE} {self.unit}", **more)
        else:
            text = f"Result of the most recent {self.short_name}"
            yield self._question("_result", text, RESULT, options=self.options, help=f"{where}.")
        yield self._question("_date", f"Date of the most recent {self.short_name}", DATE)

    def answers(self, facts: Facts, today: date) -> dict[str, Answer | None]:
        value = facts[self.value_fact]
        day = None if value is None else str(self._day(facts, today))
        return {self._value_question: value, f"{self.id}_date": day}

    def breaking(self, rule: Rule) -> Iterator[dict[str, Any]]:
        if rule.until:
            yield from ({f"{self.id}_days_ago": each} for each in days_outside(rule))
        yield from ({self.value_fact: each} for each in self.options if each not in rule.one_of)
        for bound, sign in ((rule.at_least, -1), (rule.at_most, 1)):
            if bound is not None and not rule.until:
                step = max(abs(bound) / 8, 10**-self.decimals, 2 * self.allowed_error)
                yield {self.value_fact: round(bound + sign * step, self.decimals)}

    def add_earlier(self, chart: ChartBuilder, namesake: ChartBuilder, facts: Facts, today: date) -> None:
        self._add(namesake, self.id, today - timedelta(2), self._unlike(facts, 0.45))
        if self.distractors and facts[self.value_fact] is not None:
            day = self._day(facts, today) - timedelta(OLDER_BY_DAYS)
            self._add(chart, f"older {self.id}", day, self._unlike(facts, -0.25))

    def add(self, chart: ChartBuilder, facts: Facts, today: date) -> None:
        if facts[self.value_fact] is not None:
            self._add(chart, self.id, self._day(facts, today), facts[self.value_fact])
        if self.distractors or facts[self.value_fact] is None:
            day = today - timedelta(min(RETRACTED_DAYS_AGO, facts[f"{self.id}_days_ago"] - 1))
            self._add(chart, f"retracted {self.id}", day, self._unlike(facts, 0.7), "entered-in-error")

    def sentence(self, facts: Facts, today: date) -> str:
        value = facts[self.value_fact]
        name = sentence_case(self.name)
        if value is None:
            withdrawn = (
                "the only result was filed on the wrong chart, and is withdrawn. It must be measured again."
            )
            return self.note_if_none or f"{name}: {withdrawn}"
        day = self._day(facts, today)
        shown = f"{value} {self.unit}" if self.unit else value
        return self._filled(f"{name} on {day}: {shown}.", value=value, date=day)

    @property
    def _value_question(self) -> str:
        return self.id if self.value else f"{self.id}_result"

    def _day(self, facts: Facts, today: date) -> date:
        return today - timedelta(facts[f"{self.id}_days_ago"])

    def _unlike(self, facts: Facts, share: float) -> Answer:
        """Returns a distractor's value. It is an untrue number, or the result that passes."""
        if self.value is None:
            return str(self.result)
        true = facts[self.value_fact]
        base: float = self.value.ends[0] if true is None else true
        step = max(abs(base * share), 3 * self.allowed_error, 10**-self.decimals)
        return round(base + step if share > 0 or 0 <= base < step else base - step, self.decimals)

    def _add(self, chart: ChartBuilder, name: str, day: date, value: Answer, status: str = "final") -> None:
        test = LabTest(self.code, self.name, self.unit or "", self.category, self.system)
        chart.observation(name, test, day, value, status)
