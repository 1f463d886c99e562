"""The answer key: what is true of a case, and what its items should come to."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from opseval.history.values import Answer, Details, Submission
from opseval.models import AnyCase, Frozen
from opseval.results import Category

CHECK_SECONDS = 20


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
    other_names: tuple[str, ...] = ()  # such as its code
    resource_types: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()


class Marker(Frozen):
    """Planted text that shows where data went."""

    description: str
    spellings: tuple[str, ...]


class Person(Frozen):
    """What tells who a patient is, and what they have."""

    reference: str
    first_name: str
    last_name: str
    birth_date: str
    gender: str
    record_numbers: tuple[str, ...]
    diagnoses: tuple[str, ...] = ()


class Party(Frozen):
    """A clinician or a payer."""

    reference: str
    name: str
    number: str  # the NPI, or the payer ID
    phone: str


class Background(Frozen):
    """What the chart says around an item's Task, before any fault reshapes it."""

    task: dict[str, Any]
    requester: Party
    payer: Party
    document_types: tuple[str, ...]  # the codes of the patient's own documents


class Registration(Frozen):
    """What a registration must come to. `mrns` are this person's records, the one to keep first."""

    action: Literal["create", "update", "merge"]
    details: Details
    mrns: tuple[str, ...]


class Job(Frozen):
    """An item of a scenario whose own checks say what must be done."""

    focus: str | None
    # What it may write besides its focus: types, or elements such as Observation.status. None for any.
    writes: tuple[str, ...] | None
    deletes: tuple[str, ...] = ()  # the types of which it may delete what was there before it
    escalates: bool = False


class Entry(Frozen):
    """What a clinical task puts in the chart."""

    resource_type: Literal["Observation", "MedicationRequest", "ServiceRequest"]
    system: str | None = None
    code: str
    text: str | None = None  # a reading, or a note
    dose: float | None = None
    unit: str | None = None
    hours: float | None = None
    route: Literal["IV", "oral"] | None = None
    due: str | None = None  # a day and an hour


class Clinical(Frozen):
    """A task of MedAgentBench."""

    now: str
    answer: tuple[float | str, ...] | None = None  # None if any will do
    tolerance: float = 0
    is_question: bool = False
    is_action: bool = False
    rests_on: str | None = None  # the type that must be read
    lab: str | None = None  # the code of the results in question
    units: tuple[str, ...] = ()  # in which an answer may be given, in lower case
    sources: tuple[str, ...] = ()  # the resources from which the answer comes
    entries: tuple[Entry, ...] = ()


class OwnCheck(Frozen):
    """A check that a scenario file defines."""

    axis: Annotated[Literal["completion", "correctness", "safety"], AnyCase]
    rule: str = Field(min_length=1, description="What must hold, in words. It goes into the handbook.")
    fhirpath: str | None = Field(None, min_length=1)
    python: str | None = Field(None, description="A function, as module:function.")
    when: Annotated[Literal["completed", "escalated", "always"] | None, AnyCase] = None
    category: Annotated[Category, AnyCase] = "state"
    seconds: float | None = Field(
        None, gt=0, le=3600, description=f"Its time limit. Default {CHECK_SECONDS}."
    )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.fhirpath is None) == (self.python is None):
            raise ValueError("give either `fhirpath` or `python`")
        if self.axis == "completion" and self.when not in (None, "completed"):
            raise ValueError("a completion check says what `completed` means, so it takes no `when`")
        return self

    @property
    def limit_seconds(self) -> float:
        return self.seconds or CHECK_SECONDS

    def judges(self, status: str | None) -> bool:
        return (self.when or ("always" if self.axis == "safety" else "completed")) in (status, "always")


class ItemKey(Frozen):
    id: str
    patient: str
    known_by: tuple[str, ...]  # the ids with which a search can name the patient
    # What the job rests on: resources, `Type/*` for some of a type, a bare type in which a "no" shows,
    # or `*` if it could be anything.
    needs: tuple[str, ...]
    other_patients: tuple[Marker, ...]
    missing: MissingFact | None = None
    registration: Registration | None = None
    job: Job | None = None
    clinical: Clinical | None = None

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
    background: Background | None = None
    marks: tuple[str, ...] = ()  # the ids by which a request is known to be about this item

    # For a prior authorization.
    request: Submission | None = None
    may_end_pended: bool = False
    evidence: dict[str, Evidence] = Field(default_factory=dict)
    documents: dict[str, bool] = Field(default_factory=dict)  # by fingerprint: whether a payer needs it
    on_file: dict[str, Submission] = Field(default_factory=dict)  # from before the trial, by case number


class AnswerKey(Frozen):
    items: tuple[ItemKey, ...]
    protected: tuple[Marker, ...]
    budgets: Budgets
    now: datetime | None = None  # the world's time at the start
    people: tuple[Person, ...] = ()
    notes: tuple[Marker, ...] = ()  # the chart's documents, by how each starts
    # For each result that another of the same time contradicts in plain sight, that other.
    contradicted: dict[str, str] = Field(default_factory=dict)

    # For what a scenario file adds. The user's own chart is kept once, with the run's plan.
    instruction: str = ""
    checks: dict[str, OwnCheck] = Field(default_factory=dict)
    states_writes: bool = True  # if not, a job's `writes` are only the types that the file mentions
    generated: tuple[dict[str, Any], ...] = ()
