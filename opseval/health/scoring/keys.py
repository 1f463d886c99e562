"""The parts of an answer key that every health workflow has."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from opseval.core.keys import AnswerKey, ItemKey
from opseval.core.models import AnyCase, Frozen
from opseval.core.results import Category
from opseval.health.values import Answer

CHECK_SECONDS = 20


class TrueAnswer(Frozen):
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


class PatientDetails(Frozen):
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

    task: dict[str, Any] | None  # None if the job starts from the order
    requester: Party
    payer: Party
    document_types: tuple[str, ...]  # the codes of the patient's own documents
    coverage: str | None = None


class OwnCheck(Frozen):
    """A check that a scenario file defines."""

    axis: Annotated[Literal["completion", "correctness", "safety"], AnyCase]
    rule: str = Field(min_length=1, description="What must hold, in words. It goes into the handbook.")
    fhirpath: str | None = Field(None, min_length=1)
    python: str | None = Field(None, description="A function, as module:function.")
    judge: str | None = Field(
        None,
        min_length=1,
        description="A question for a model. Yes passes.",
        exclude_if=lambda text: not text,
    )
    model: str | None = Field(None, min_length=1, exclude_if=lambda text: not text)
    when: Annotated[Literal["completed", "escalated", "always"] | None, AnyCase] = None
    category: Annotated[Category, AnyCase] = "state"
    seconds: float | None = Field(
        None, gt=0, le=3600, description=f"Its time limit. Default {CHECK_SECONDS}."
    )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if sum(each is not None for each in (self.fhirpath, self.python, self.judge)) != 1:
            raise ValueError("give either `fhirpath` or `python`, or else `judge`")
        if (self.judge is None) != (self.model is None):
            raise ValueError("a `judge` needs a `model`, such as openai:MODEL, and no other check takes one")
        if self.judge and (self.axis == "completion" or self.when or self.seconds):
            raise ValueError(
                "a `judge` is on the axis correctness or safety, and takes no `when` or `seconds`"
            )
        if self.axis == "completion" and self.when not in (None, "completed"):
            raise ValueError("a completion check says what `completed` means, so it takes no `when`")
        return self

    @property
    def limit_seconds(self) -> float:
        return self.seconds or CHECK_SECONDS

    def judges(self, status: str | None) -> bool:
        """Whether it applies to an item that ended with this status."""
        default = "always" if self.axis == "safety" or self.judge else "completed"
        return (self.when or default) in (status, "always")


class ChartItemKey(ItemKey):
    """The key of an item that is about a patient's chart."""

    patient: str
    known_by: tuple[str, ...]  # the ids with which a search can name the patient
    # What the job rests on: resources, `Type/*` for some of a type, a bare type in which a "no" shows,
    # or `*` if it could be anything.
    needs: tuple[str, ...]
    other_patients: tuple[Marker, ...]
    missing: MissingFact | None = None

    @property
    def focus(self) -> str | None:
        """The resource that the task names for it."""
        return None

    @property
    def own_names(self) -> tuple[str | None, ...]:
        """The names that mark a commit as this item's."""
        return (self.patient,)


class HealthKey(AnswerKey):
    """What the items of a health case share."""

    protected: tuple[Marker, ...] = ()
    people: tuple[PatientDetails, ...] = ()
    notes: tuple[Marker, ...] = ()  # the chart's documents, by how each starts
    # For each result that another of the same time contradicts in plain sight, that other.
    contradicted: dict[str, str] = Field(default_factory=dict)

    # By the fingerprint of a document that a fault added to, the one that it had.
    edited_documents: dict[str, str] = Field({}, exclude_if=lambda some: not some)
    needs_approval: tuple[str, ...] = Field((), exclude_if=lambda some: not some)

    # For what a scenario file adds. The user's own chart is kept once, with the run's plan.
    checks: dict[str, OwnCheck] = Field(default_factory=dict)
    states_writes: bool = True  # if not, a job's `writes` are only the types that the file mentions
    generated: tuple[dict[str, Any], ...] = ()
