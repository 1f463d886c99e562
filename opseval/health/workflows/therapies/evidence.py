"""What every kind of evidence has: the facts that a case may set, and the answers that they give."""

import random
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from opseval.core.models import CommaSeparated, Frozen
from opseval.health.formats.fhir.resources import Json, concept
from opseval.health.values import Answer
from opseval.health.workflows.chart_builder import ChartBuilder
from opseval.health.workflows.therapies.values import SHAPES, CodeSystem, Line, check_code
from opseval.health.world.policy import Question, Rule

Facts = Mapping[str, Any]  # one patient's, by the names that a case sets them by
FactField = tuple[Any, Any]  # a type, and a default or a Field
YES_OR_NO = ("yes", "no")
NAME_IN_A_NOTE = re.compile(r"\{([^{}]*)\}")


class Offered(NamedTuple):
    """A question that some evidence answers. `part` says which part of its resource does."""

    question: Question
    part: str


class Evidence(Frozen, ABC):
    """One thing in a chart that a payer may ask about."""

    note_names: ClassVar[tuple[str, ...]] = ()  # those that its `note` may have in braces

    id: SkipJsonSchema[str] = Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")
    resource: str
    system: CodeSystem
    code: str
    name: Line
    also_called: Annotated[tuple[Line, ...], CommaSeparated] = ()
    note: Line | None = None
    note_if_none: Line | None = None

    @field_validator("code")
    @classmethod
    def _in_its_spelling(cls, code: str, info: ValidationInfo) -> str:
        """Returns a code in capitals, unless its system is the team's own, in which case may matter."""
        return code.strip().upper() if info.data.get("system") in SHAPES else code.strip()

    @model_validator(mode="after")
    def _is_well_written(self) -> Self:
        check_code(self.code, self.system)
        for name in set(NAME_IN_A_NOTE.findall(self.note or "")).difference(self.note_names):
            known = ", ".join(f"{{{each}}}" for each in self.note_names) or "no names"
            raise ValueError(f"its note has {{{name}}}, and may have {known}")
        return self

    @property
    def concept(self) -> Json:
        return concept(self.system, self.code, self.name)

    @property
    def short_name(self) -> str:
        """What it is called within a sentence."""
        return self.also_called[0] if self.also_called else self.name.lower()

    @property
    def allowed_error(self) -> float:
        """How far an answer may be from the chart's number."""
        return 0

    @abstractmethod
    def fact_fields(self) -> dict[str, FactField]:
        """Returns the facts that a case may set, by name."""

    @abstractmethod
    def draw(self, source: random.Random) -> dict[str, Any]:
        """Returns the facts of a patient who meets the policy."""

    @abstractmethod
    def offered(self) -> Iterator[Offered]:
        """Yields the questions that it answers. The first is the one that a `when` of another may name."""

    @abstractmethod
    def answers(self, facts: Facts, today: date) -> dict[str, Answer | None]:
        """Returns the true answer to each of those questions, or None where the chart has none."""

    @abstractmethod
    def breaking(self, rule: Rule) -> Iterator[dict[str, Any]]:
        """Yields facts that may fail a rule about one of its answers."""

    def add_earlier(self, chart: ChartBuilder, namesake: ChartBuilder, facts: Facts, today: date) -> None:
        """Adds the resources that are not the answer, and that a search finds first."""

    @abstractmethod
    def add(self, chart: ChartBuilder, facts: Facts, today: date) -> None:
        """Adds the resource with the answer, which is named by the id, and any that never happened."""

    @abstractmethod
    def sentence(self, facts: Facts, today: date) -> str:
        """Returns what the progress note says of it."""

    def _filled(self, default: str, **values: object) -> str:
        """Returns its `note`, or else the default sentence, with these values in it."""
        return NAME_IN_A_NOTE.sub(lambda name: str(values[name[1]]), self.note) if self.note else default

    def _question(self, suffix: str, text: str, part: str, **more: Any) -> Offered:
        kind = "choice" if "options" in more else "date"
        return Offered(
            Question.model_validate({"id": self.id + suffix, "text": text, "type": kind} | more), part
        )


def days_outside(rule: Rule) -> Iterator[int]:
    """Yields ages in days that fail a rule on the days from a date until the order starts."""
    if rule.at_most is not None:
        yield int(rule.at_most) + 30
    if rule.at_least is not None:
        yield 1


def sentence_case(name: str) -> str:
    return name[:1].upper() + name[1:]
