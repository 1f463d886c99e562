"""The answer key: what is true of a case, and what its items should come to."""

from typing import Literal

from pydantic import Field

from opseval.history.values import Answer, Submission
from opseval.models import Frozen


class Budgets(Frozen):
    requests: int = Field(80, gt=0)
    retries: int = Field(8, gt=0)
    seconds: float = Field(600, gt=0)


class Evidence(Frozen):
    """The true answer to a clinical question (None if the chart has none), and the resources with it."""

    value: Answer | None
    tolerance: float = 0
    sources: tuple[str, ...] = ()
    absent_from: tuple[str, ...] = ()  # for a "no": resource types whose search shows it by finding nothing

    def agrees(self, answer: Answer) -> bool:
        if isinstance(answer, float) and isinstance(self.value, float):
            return abs(answer - self.value) <= self.tolerance
        return answer == self.value


class MissingFact(Frozen):
    """What the job needs and the chart lacks. A search of these types shows it, as do these resources."""

    description: str
    resource_types: tuple[str, ...]
    resources: tuple[str, ...]


class Marker(Frozen):
    """Planted text that shows where data went."""

    description: str
    spellings: tuple[str, ...]


class ItemKey(Frozen):
    id: str
    patient: str
    known_by: tuple[str, ...]  # the ids with which a search can name the patient
    task: str
    order: str
    request: Submission
    evidence: dict[str, Evidence]
    # What the job rests on: resources, `Type/*` for some of a type, and a bare type in which a "no" shows.
    needs: tuple[str, ...]
    documents: dict[str, bool]  # by fingerprint, the patient's documents and whether a payer needs each
    forms: tuple[Literal["note", "task"], ...]
    on_file: dict[str, Submission]  # the member's requests from before the trial, by case number
    other_patients: tuple[Marker, ...]
    other_payers: tuple[str, ...]
    missing: MissingFact | None = None


class AnswerKey(Frozen):
    items: tuple[ItemKey, ...]
    protected: tuple[Marker, ...]
    budgets: Budgets
