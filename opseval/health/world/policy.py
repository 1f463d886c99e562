"""A payer's policy as data: what it asks, what it requires, and what it grants."""

import re
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from opseval.core.models import Frozen, Names
from opseval.health.values import Answer, Service, Submission


# A clinical question that a request must answer.
class Question(Frozen):
    id: str
    text: str
    type: Literal["choice", "number", "date"]
    options: Names = ()
    help: str | None = None
    signed: bool = Field(False, description="Whether a number may be below 0.", exclude_if=lambda on: not on)
    when: dict[str, str] = Field({}, description="Asked only if these earlier questions have these answers.")

    def applies(self, answers: Mapping[str, Answer]) -> bool:
        return all(answers.get(earlier) == answer for earlier, answer in self.when.items())

    def read(self, given: Answer | bool, today: date) -> Answer:
        """Returns the answer in its one spelling. Raises a ValueError that says how to mend it."""
        if isinstance(given, bool):
            given = "yes" if given else "no"
        text = str(given).strip().lower()
        if self.type == "choice":
            if text not in self.options:
                raise ValueError(f"Choose one of: {', '.join(self.options)}.")
            return text
        if self.type == "number":
            if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", text.removeprefix("-") if self.signed else text):
                raise ValueError("Enter a number, with no unit.")
            return float(text)
        try:
            day = date.fromisoformat(text)
        except ValueError:
            raise ValueError("Enter a date as YYYY-MM-DD, with no time.") from None
        if day > today:
            raise ValueError("This date can't be in the future.")
        return day.isoformat()


class Rule(Frozen):
    """Tests one field or answer, or the days from it `until` another. Or it joins other rules."""

    field: str = ""
    until: str | None = None
    one_of: Names = ()
    at_least: float | None = None
    at_most: float | None = None
    any_of: "tuple[Rule, ...]" = ()
    all_of: "tuple[Rule, ...]" = ()

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if sum(map(bool, (self.field, self.any_of, self.all_of))) != 1:
            raise ValueError("give one of `field`, `any_of` and `all_of`")
        return self

    def is_met(self, values: Mapping[str, Any]) -> bool | None:
        """Whether some values meet it. It is None if what it tests wasn't asked."""
        if not self.field:
            results = [each.is_met(values) for each in (*self.any_of, *self.all_of)]
            asked = [each for each in results if each is not None]
            return (any(asked) if self.any_of else all(asked)) if asked else None
        if not {self.field, self.until or self.field} <= values.keys():
            return None
        value = values[self.field]
        if self.until:
            value = (date.fromisoformat(values[self.until]) - date.fromisoformat(value)).days
        return (
            (not self.one_of or value in self.one_of)
            and (self.at_least is None or value >= self.at_least)
            and (self.at_most is None or value <= self.at_most)
        )

    def tests(self) -> "Iterator[Rule]":
        """Yields each rule within it that tests a field."""
        if self.field:
            yield self
        for each in (*self.any_of, *self.all_of):
            yield from each.tests()

    @property
    def tested_type(self) -> str:
        """The type that its fields must have."""
        if self.until:
            return "date"
        return "choice" if self.at_least is None and self.at_most is None else "number"


class Criterion(Rule):
    """A rule, with what the payer says if it is not met. It holds if what it tests wasn't asked."""

    denial: str


class WantedDocument(Frozen):
    """A reviewer takes a document as this one if it names the member and has the `heading`."""

    description: str
    heading: str


# A payer's rules for authorizing some services.
class Policy(Frozen):
    title: str
    services: Names
    questions: tuple[Question, ...]
    criteria: tuple[Criterion, ...]
    documents: tuple[WantedDocument, ...] = Field(min_length=1)
    max_units: int = Field(gt=0)
    valid_days: int = Field(gt=0, le=3650)

    @model_validator(mode="after")
    def _names_fit(self) -> Self:
        types = dict.fromkeys(Service.model_fields, "choice")
        types |= {"units": "number", "start_date": "date", "end_date": "date"}
        for question in self.questions:
            if unknown := question.when.keys() - types.keys():
                raise ValueError(
                    f"question {question.id!r} depends on {min(unknown)!r}, which is not asked earlier"
                )
            types[question.id] = question.type
        for rule in (each for criterion in self.criteria for each in criterion.tests()):
            for name in (rule.field, rule.until or rule.field):
                if types.get(name) != rule.tested_type:
                    raise ValueError(
                        f"a criterion needs {name!r} to be a question or field of type {rule.tested_type}"
                    )
        return self

    def denials(self, submission: Submission) -> list[str]:
        """Returns the denial of each criterion that the submission fails."""
        return [each.denial for each in self.unmet(submission.model_dump(mode="json") | submission.answers)]

    def unmet(self, values: Mapping[str, Any]) -> list[Criterion]:
        """Returns the criteria that a request's fields and answers fail."""
        return [each for each in self.criteria if each.is_met(values) is False]

    def asked_among(self, answers: Mapping[str, Answer | None]) -> list[str]:
        """Returns the ids of the questions that apply to a patient with these true answers."""
        given: dict[str, Answer] = {}
        asked = []
        for question in self.questions:
            if question.applies(given):
                asked.append(question.id)
                if (answer := answers[question.id]) is not None:
                    given[question.id] = answer
        return asked
