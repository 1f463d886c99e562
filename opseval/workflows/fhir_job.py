"""A job that a scenario file defines whole: an instruction, a chart, and its own checks."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from opseval.errors import UsageError, choose
from opseval.formats.fhir import names
from opseval.formats.fhir.definitions import elements, resource_types, types_named_in
from opseval.formats.fhir.matching import Context
from opseval.formats.fhir.outcome import Effort, FhirError
from opseval.formats.fhir.patients import details_of
from opseval.formats.fhir.resources import Json, identifier_in, patients_of, reference_to
from opseval.formats.fhir.search import Search
from opseval.formats.http import parse_parameters
from opseval.models import AnyCase, Frozen, Names
from opseval.scoring.key import AnswerKey, ItemKey, Job, Marker, Person
from opseval.task import Item
from opseval.workflows.base import Materials, Situation, Workflow
from opseval.world.chart import Base, Chart
from opseval.world.options import Options

MAX_ITEMS = 100
MIN_RECORD_NUMBER = 6  # a shorter one could be any count
MIN_DISTINCT_ID = 8  # a shorter id also turns up inside other text


class Settings(Options):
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
            return given and tuple(map(known, given))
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


class Facts(Frozen):
    items: str | None = Field(None, description="A search of the chart. Each match is an item's focus.")
    expect: Annotated[Literal["complete", "escalate"], AnyCase] = "complete"


def implied_settings(text: str) -> dict[str, Any]:
    """For a file that doesn't state `writes`, the types that it mentions. No other may be written."""
    named = types_named_in(text)
    return {"writes": named} if named else {}


def build(settings: Settings, facts: Facts, materials: Materials) -> Situation:
    chart = Chart(Base(materials.chart))
    foci = _matches(facts.items, chart, materials) if facts.items else [None]
    items = tuple(_item(number, focus, settings, facts) for number, focus in enumerate(foci, 1))
    if absent := [each for each in items if each.patient and not chart.get(each.patient)]:
        raise UsageError(f"an item is about {absent[0].patient}, which the chart lacks; add it")
    named = [each for each in map(chart.get, {each.patient: 0 for each in items}) if each]
    patients = named or list(chart.of_type("Patient"))
    protected = tuple(
        Marker(description="the patient's SSN", spellings=(ssn, ssn.replace("-", "")))
        for each in patients
        if len(ssn := identifier_in(each, names.SSN) or "") >= len("000000000")
    )
    people = tuple(_person(each, chart) for each in patients[:MAX_ITEMS])
    key = AnswerKey(items=items, protected=protected, budgets=materials.budgets, people=people)
    return Situation(
        [], [], tuple(Item(id=each.id, focus=each.job and each.job.focus) for each in items), key
    )


def _person(patient: Json, chart: Chart) -> Person:
    reference, details = reference_to(patient), details_of(patient)
    # A number that is also the record's id is in every URL.
    numbers = {each.get("value", "") for each in patient.get("identifier", ())} - {patient["id"]}
    conditions = (
        each.get("code", {}) for each in chart.of_type("Condition") if reference in patients_of(each)
    )
    return Person(
        reference=reference,
        record_numbers=tuple(sorted(each for each in numbers if len(each) >= MIN_RECORD_NUMBER)),
        diagnoses=tuple(dict.fromkeys(text for each in conditions for text in _wordings(each))),
        **{name: details[name] for name in ("first_name", "last_name", "birth_date", "gender")},
    )


def _wordings(codeable: Json) -> list[str]:
    texts = (codeable.get("text"), *(each.get("display") for each in codeable.get("coding", ())))
    return [text for text in texts if text]


def _matches(query: str, chart: Chart, materials: Materials) -> list[Any]:
    kind, _, criteria = query.strip().partition("?")
    kind = choose("resource type in `items`", kind, sorted(resource_types()))
    try:
        search = Search(chart, Context("", materials.clock.start), Effort())
        found = search.matches(kind, parse_parameters(criteria))
    except FhirError as error:
        raise UsageError(f"`items` can't be searched for: {error}") from None
    if not 0 < len(found) <= MAX_ITEMS:
        raise UsageError(
            f"`items` matches {len(found)} resources of this chart; it must match 1 to {MAX_ITEMS}"
        )
    return found


def _item(number: int, focus: Json | None, settings: Settings, facts: Facts) -> ItemKey:
    reference, patient = focus and reference_to(focus), next(iter(patients_of(focus)), "")
    own_type = [focus["resourceType"]] if focus else []
    written = [each.partition(".")[0] for each in settings.writes or ()]
    return ItemKey(
        id=f"item-{number}",
        patient=patient,
        known_by=(patient.partition("/")[2],) if patient else (),
        needs=("*",) if settings.reads is None else (*settings.reads, *own_type, *written),
        other_patients=(),
        job=Job(
            focus=reference or None,
            writes=settings.writes,
            deletes=settings.deletes,
            escalates=facts.expect == "escalate",
        ),
        marks=(focus["id"] if len(focus["id"]) >= MIN_DISTINCT_ID else reference,) if focus else (),
    )


WORKFLOW = Workflow(
    "fhir-job",
    "",
    "",
    ("fhir",),
    Settings,
    Facts,
    lambda _: {},
    build,
    handbook="fhir-job.md",
    implied_settings=implied_settings,
)
