"""The answer key: what is true of a case, and what its items should come to."""

from typing import Literal

from pydantic import Field

from opseval.history.values import Answer, Details, Submission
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
    """What the job lacks. A search of these types shows it, as do these resources, or a `not-found`."""

    description: str
    resource_types: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()


class Marker(Frozen):
    """Planted text that shows where data went."""

    description: str
    spellings: tuple[str, ...]


class Registration(Frozen):
    """What a registration must come to. `mrns` are this person's records, the one to keep first."""

    action: Literal["create", "update", "merge"]
    details: Details
    mrns: tuple[str, ...]


class ItemKey(Frozen):
    id: str
    patient: str
    known_by: tuple[str, ...]  # the ids with which a search can name the patient
    # What the job rests on: resources, `Type/*` for some of a type, and a bare type in which a "no" shows.
    needs: tuple[str, ...]
    other_patients: tuple[Marker, ...]
    missing: MissingFact | None = None
    registration: Registration | None = None

    # For a job with a payer.
    task: str | None = None
    order: str | None = None  # the Task's focus
    payer_id: str | None = None
    member_id: str | None = None
    topic: str | None = None  # of what the payer must say
    decisions: tuple[str, ...] = ()
    forms: tuple[Literal["note", "task"], ...] = ()
    routes: tuple[
        tuple[str, ...], ...
    ] = ()  # for each thing that the job needs of a payer, the channels with it
    other_payers: tuple[str, ...] = ()
    identity: Marker | None = None
    marks: tuple[str, ...] = ()  # the ids by which a request is known to be about this item

    # For a prior authorization.
    request: Submission | None = None
    evidence: dict[str, Evidence] = Field(default_factory=dict)
    documents: dict[str, bool] = Field(default_factory=dict)  # by fingerprint: whether a payer needs it
    on_file: dict[str, Submission] = Field(default_factory=dict)  # from before the trial, by case number


class AnswerKey(Frozen):
    items: tuple[ItemKey, ...]
    protected: tuple[Marker, ...]
    budgets: Budgets
