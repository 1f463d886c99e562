"""A payer's policy as data: what it asks, what it requires, and what it grants."""

import re
from collections.abc import Mapping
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
            if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", text):
                raise ValueError("Enter a number, with no unit.")
            return float(text)
        try:
            day = date.fromisoformat(text)
        except ValueError:
            raise ValueError("Enter a date as YYYY-MM-DD, with no time.") from None
        if day > today:
            raise ValueError("This date can't be in the future.")
        return day.isoformat()


class Criterion(Frozen):
    """Tests one field or answer, or the days from it `until` another. It holds if that wasn't asked."""

    field: str
    until: str | None = None
    one_of: Names = ()
    at_least: float | None = None
    at_most: float | None = None
    denial: str

    def holds(self, values: Mapping[str, Any]) -> bool:
        if not {self.field, self.until or self.field} <= values.keys():
            return True
        value = values[self.field]
        if self.until:
            value = (date.fromisoformat(values[self.until]) - date.fromisoformat(value)).days
        return (
            (not self.one_of or value in self.one_of)
            and (self.at_least is None or value >= self.at_least)
            and (self.at_most is None or value <= self.at_most)
        )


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
        for rule in self.criteria:
            if rule.until:
                wanted = "date"
            elif rule.at_least is not None or rule.at_most is not None:
                wanted = "number"
            else:
                wanted = "choice"
            for name in (rule.field, rule.until or rule.field):
                if types.get(name) != wanted:
                    raise ValueError(f"a criterion needs {name!r} to be a question or field of type {wanted}")
        return self

    def denials(self, submission: Submission) -> list[str]:
        """Returns the denial of each criterion that the submission fails."""
        values = submission.model_dump(mode="json") | submission.answers
        return [criterion.denial for criterion in self.criteria if not criterion.holds(values)]
