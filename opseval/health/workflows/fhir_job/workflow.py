"""A job that a scenario file defines whole: an instruction, a chart, and its own checks."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from opseval.core.errors import UsageError, choose
from opseval.core.http import parse_parameters
from opseval.core.models import AnyCase, Frozen, Names
from opseval.core.task import Item
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.definitions import elements, resource_types
from opseval.health.formats.fhir.matching import SearchContext
from opseval.health.formats.fhir.outcome import FhirError, SearchBudget
from opseval.health.formats.fhir.patients import details_of
from opseval.health.formats.fhir.resources import Json, identifier_in, patients_of, reference_to
from opseval.health.formats.fhir.search import Search
from opseval.health.scoring.checks import with_chart_checks
from opseval.health.scoring.keys import HealthKey, Marker, PatientDetails
from opseval.health.workflows.base import HealthWorkflow
from opseval.health.workflows.fhir_job.changes import JOB_CHECKS
from opseval.health.workflows.fhir_job.item import JobItem, JobKey, JobRules
from opseval.health.workflows.fhir_job.scenario import JobScenario
from opseval.health.world.chart import BaseChart, Chart
from opseval.health.world.options import SystemSettings
from opseval.health.world.world import HealthWorld
from opseval.workflows.workflow import Case

MAX_ITEMS = 100
MIN_RECORD_NUMBER = 6  # a shorter one could be any count
MIN_DISTINCT_ID = 8  # a shorter id also turns up inside other text


# What a scenario's own job may write and delete, and what it reads.
class JobSettings(SystemSettings):
    writes: Names | None = Field(
        None, description="What the agent may write: resource types, or elements such as Observation.status."
    )
    deletes: Names = Field((), description="The resource types that it may delete from the chart.")
    reads: Names | None = Field(None, description="The resource types that the job rests on.")

    @field_validator("writes", "deletes", "reads")
    @classmethod
    def _are_known(cls, given: tuple[str, ...] | None, info: ValidationInfo) -> tuple[str, ...] | None:
        known = _type_or_element if info.field_name == "writes" else _type
        try:
            return None if given is None else tuple(map(known, given))
        except UsageError as error:
            raise ValueError(str(error)) from None


def _type(name: str) -> str:
    return choose("resource type", name, sorted(resource_types()))


def _type_or_element(name: str) -> str:
    written_type, dot, element = name.partition(".")
    kind = _type(written_type)
    if not dot:
        return kind
    known = sorted({each.name.removesuffix("[x]") for each in elements(kind).values()})
    return f"{kind}.{choose(f'element of {kind}', element.removesuffix('[x]'), known)}"


# The facts of one case: its items, and how they should end.
class JobFacts(Frozen):
    items: str | None = Field(None, description="A search of the chart. Each match is an item's focus.")
    expect: Annotated[Literal["complete", "escalate"], AnyCase] = "complete"


def build(settings: JobSettings, facts: JobFacts, world: HealthWorld) -> Case:
    chart = Chart(BaseChart(world.own_chart))
    foci = _matches(facts.items, chart, world) if facts.items else [None]
    items = tuple(_item(number, focus, settings, facts) for number, focus in enumerate(foci, 1))
    if absent := [each for each in items if each.patient and not chart.get(each.patient)]:
        raise UsageError(f"an item is about {absent[0].patient}, which the chart lacks; add it")
    named = [each for each in map(chart.get, dict.fromkeys(item.patient for item in items)) if each]
    patients = named or list(chart.of_type("Patient"))
    ssns = (identifier_in(each, names.SSN) or "" for each in patients)
    protected = tuple(
        Marker(description="the patient's SSN", spellings=(ssn, ssn.replace("-", "")))
        for ssn in ssns
        if len(ssn) >= len("000000000")
    )
    people = tuple(_person(each, chart) for each in patients[:MAX_ITEMS])
    shared = HealthKey(protected=protected, people=people)
    return Case([Item(id=each.id, focus=each.focus) for each in items], items, shared)


def _person(patient: Json, chart: Chart) -> PatientDetails:
    reference = reference_to(patient)
    details = details_of(patient)
    # A number that is also the record's id is in every URL.
    numbers = {each.get("value", "") for each in patient.get("identifier", ())} - {patient["id"]}
    conditions = (
        each.get("code", {}) for each in chart.of_type("Condition") if reference in patients_of(each)
    )
    return PatientDetails(
        reference=reference,
        record_numbers=tuple(sorted(each for each in numbers if len(each) >= MIN_RECORD_NUMBER)),
        diagnoses=tuple(dict.fromkeys(text for each in conditions for text in _wordings(each))),
        **{name: details[name] for name in ("first_name", "last_name", "birth_date", "gender")},
    )


def _wordings(codeable: Json) -> list[str]:
    texts = (codeable.get("text"), *(each.get("display") for each in codeable.get("coding", ())))
    return [text for text in texts if text]


def _matches(query: str, chart: Chart, world: HealthWorld) -> list[Any]:
    """Returns the resources that a scenario's `items` search finds."""
    kind, _, criteria = query.strip().partition("?")
    kind = choose("resource type in `items`", kind, sorted(resource_types()))
    try:
        search = Search(chart, SearchContext("", world.clock.start), SearchBudget())
        found = search.matches(kind, parse_parameters(criteria))
    except FhirError as error:
        raise UsageError(f"`items` can't be searched for: {error}") from None
    if not 0 < len(found) <= MAX_ITEMS:
        raise UsageError(
            f"`items` matches {len(found)} resources of this chart; it must match 1 to {MAX_ITEMS}"
        )
    return found


def _item(number: int, focus: Json | None, settings: JobSettings, facts: JobFacts) -> JobKey:
    reference = reference_to(focus) if focus else None
    patient = next(iter(patients_of(focus)), "")
    marks = []
    if focus:
        marks.append(focus["id"] if len(focus["id"]) >= MIN_DISTINCT_ID else reference)
    own_type = [focus["resourceType"]] if focus else []
    written = [each.partition(".")[0] for each in settings.writes or ()]
    return JobKey(
        id=f"item-{number}",
        patient=patient,
        known_by=(patient.partition("/")[2],) if patient else (),
        needs=("*",) if settings.reads is None else (*settings.reads, *own_type, *written),
        other_patients=(),
        job=JobRules(
            focus=reference,
            writes=settings.writes,
            deletes=settings.deletes,
            escalates=facts.expect == "escalate",
        ),
        marks=tuple(marks),
    )


class FhirJob(HealthWorkflow):
    """A job that each scenario defines, and so that the reference can't know."""

    name = "fhir-job"
    instruction = ""
    item_type = JobItem
    facts_type = JobFacts
    settings_type = JobSettings
    checks = with_chart_checks(*JOB_CHECKS)
    scenario_type = JobScenario
    handbook_template = "health/workflows/fhir_job/handbook.md"
    job_template = ""  # its own handbook has the job

    def build(self, facts: JobFacts, world: Any) -> Case:
        return build(world.settings, facts, world)
