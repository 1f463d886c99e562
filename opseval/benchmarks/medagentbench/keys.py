"""A clinical task's answer key."""

from typing import Literal

from opseval.core.models import Frozen
from opseval.health.workflows.fhir_job.item import JobItem, JobKey


class ExpectedEntry(Frozen):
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


class ClinicalTask(Frozen):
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
    entries: tuple[ExpectedEntry, ...] = ()


class ClinicalKey(JobKey):
    """The key of one task."""

    clinical: ClinicalTask


class ClinicalRecord(JobItem):
    """One task's record, as the checks read it."""

    key: ClinicalKey
    key_type = ClinicalKey
    judges_new_records = True
