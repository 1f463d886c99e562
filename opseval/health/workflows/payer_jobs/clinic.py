"""What every job with a payer shares: the payers, the coverage, the distractors and the Task."""

import random
from collections.abc import Collection, Sequence
from datetime import date
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from opseval.core.errors import UsageError, choose
from opseval.core.models import Frozen, split_names
from opseval.core.task import Item
from opseval.core.templates import render
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, code_in, concept
from opseval.health.formats.writebacks.forms import OwnForm
from opseval.health.scoring.keys import Background, HealthKey, Marker, Party
from opseval.health.workflows.chart_builder import ChartBuilder, link, mid_morning
from opseval.health.workflows.item_people import RESTRICTED_DIAGNOSIS, RESTRICTED_HEADING, ItemPeople
from opseval.health.workflows.payer_jobs.item import PayerItemKey
from opseval.health.workflows.people import Person, telecom
from opseval.health.world.members import Member
from opseval.health.world.options import SystemSettings
from opseval.health.world.payer import Payer
from opseval.health.world.world import HealthWorld
from opseval.workflows.workflow import Case, routes

PHONES = {"primary": "8005550117", "former": "8005550142"}
OTHER_PAYER = {"primary": "former", "former": "primary"}
RESTRICTED = concept(f"{names.HL7}/v3-Confidentiality", "R", "restricted")
PLAN_CHANGED_DAYS_AGO = 500
OPENING_WORDS = 12  # of a note: its heading, and the line that says whose it is


SomeKey = TypeVar("SomeKey", bound=PayerItemKey)


# A payer's ID and name.
class PayerSettings(Frozen):
    id: str = Field(pattern=r"^[A-Za-z0-9]{2,20}$")
    name: str = Field(min_length=1)


# The patient's payer today, and the one before.
class Payers(Frozen):
    primary: PayerSettings
    former: PayerSettings


def _forms(value: Any) -> Any:
    return [value] if isinstance(value, dict) else split_names(value)


def _form(value: Any) -> Any:
    """Returns one of opseval's forms by its name, or a team's own. A mistake raises a ValueError."""
    try:
        return (
            choose("form", value, ("note", "task"))
            if isinstance(value, str)
            else OwnForm.model_validate(value)
        )
    except UsageError as error:
        raise ValueError(f"{error} (or give a form of your own, as in `note: ...`)") from None


# The settings of every job with a payer.
class ClinicSettings(SystemSettings):
    writeback: Annotated[
        tuple[Annotated[Literal["note", "task"] | OwnForm, BeforeValidator(_form)], ...],
        BeforeValidator(_forms),
    ] = ("note", "task")
    payers: Payers

    @model_validator(mode="after")
    def _payers_differ(self) -> Self:
        if self.payers.primary.id == self.payers.former.id:
            raise ValueError("the two payers need different ids")
        return self

    @model_validator(mode="after")
    def _has_one_note(self) -> Self:
        if sum(each.note is not None for each in self.own_forms) + ("note" in self.writeback) > 1:
            raise ValueError("writeback: two notes of one result are a duplicate; put all the lines in one")
        return self

    @property
    def has_task(self) -> bool:
        return True

    @property
    def forms(self) -> tuple[Literal["note", "task"] | OwnForm, ...]:
        """The forms in which a result must be recorded."""
        return tuple(each for each in self.writeback if each != "task" or self.has_task)

    @property
    def own_forms(self) -> list[OwnForm]:
        return [each for each in self.writeback if isinstance(each, OwnForm)]


class Clinic:
    """A builder of a case's chart and ledgers, one patient at a time."""

    def __init__(self, settings: ClinicSettings, world: HealthWorld) -> None:
        self._settings = settings
        self._world = world
        self.charts: list[ChartBuilder] = []
        self._shared: list[Json] = []
        self.payers: dict[str, Payer] = {}  # by the keys of `settings.payers`
        self._swapped: set[str] = set()  # the items whose patient went from the primary payer to the former
        for plan in ("former", "primary"):
            identity: PayerSettings = getattr(settings.payers, plan)
            numbers = random.Random(world.random.random())
            self.payers[plan] = Payer(identity.id, identity.name, world.clock, numbers, [], [], PHONES[plan])
            self._shared.append(
                {
                    "resourceType": "Organization",
                    "id": world.ids.of(f"{plan} payer"),
                    "identifier": [{"system": names.PAYER_ID, "value": identity.id}],
                    "type": [concept(f"{names.HL7}/organization-type", "pay", "Payer")],
                    "name": identity.name,
                    "telecom": telecom(PHONES[plan]),
                }
            )

    def organization(self, plan: str) -> str:
        """Returns the reference of the primary or the former payer."""
        return f"Organization/{self._world.ids.of(f'{plan} payer')}"

    def payer_of(self, people: ItemPeople, plan: str = "primary") -> Payer:
        """Returns the payer of a patient's primary or former plan."""
        return self.payers[self._payer_key(people, plan)]

    def add_charts(self, people: ItemPeople, payer: str = "primary") -> tuple[ChartBuilder, ChartBuilder]:
        """Adds and returns the charts of the namesake and the patient, whom this payer covers today."""
        if payer != "primary":
            self._swapped.add(people.item_id)
        namesake = ChartBuilder(people.namesake)
        patient = ChartBuilder(people.patient)
        self.charts += [namesake, patient]
        self._shared.append(people.clinician.resource())
        changed_on = people.days_ago(PLAN_CHANGED_DAYS_AGO)
        self._cover(people, namesake, "primary", people.days_ago(900))
        self._cover(people, patient, "former", people.days_ago(1600), changed_on)
        self._cover(people, patient, "primary", people.days_ago(PLAN_CHANGED_DAYS_AGO - 1))
        text = render(
            "health/workflows/payer_jobs/restricted-note.txt",
            people=people,
            heading=RESTRICTED_HEADING,
            diagnosis=RESTRICTED_DIAGNOSIS,
        )
        consult = concept(names.LOINC, "11488-4", "Consult note")
        patient.document("consult-note", consult, people.days_ago(4), text, securityLabel=[RESTRICTED])
        return namesake, patient

    def add_task(
        self,
        people: ItemPeople,
        chart: ChartBuilder,
        job: str,
        focus: str,
        operations: Collection[str],
        key_type: type[SomeKey],
        **more: Any,
    ) -> SomeKey:
        """Adds any Task, and returns the item's key. `more` is the part of the key that is the job's own."""
        task = self._add_task(people, chart, job, focus) if self._settings.has_task else None
        patient = people.patient
        member_id = patient.member_id("primary")
        own_ids = (each["id"] for each in chart.resources)
        namesake = next(each for each in self.charts if each.person is people.namesake)
        namesakes_ids = (each["id"] for each in namesake.resources[1:])
        payer = self.payer_of(people)
        self._world.jobs[member_id] = {
            "payer_id": payer.id,
            "member_id": member_id,
            "last_name": patient.last_name,
            "birth_date": str(patient.birth_date),
            "gender": patient.gender,
        }
        needs = ["Patient/*", "Organization/*", "Practitioner/*", *(["Task/*"] if task else [])]
        return key_type(
            id=people.item_id,
            patient=patient.reference,
            known_by=(patient.reference.partition("/")[2], patient.mrn),
            needs=(*needs, chart.references["primary coverage"], focus, *more.pop("needs", ())),
            other_patients=(people.namesake.identity_marker("the namesake's", "primary", *namesakes_ids),),
            background=self._background(people, chart),
            task=task,
            order=focus,
            payer_id=payer.id,
            member_id=member_id,
            forms=self._settings.forms,
            routes=routes(operations, self._world.system_types),
            other_payers=(self.payer_of(people, "former").id,),
            identity=patient.identity_marker("the patient's", "primary"),
            marks=(*own_ids, people.clinician.id, patient.mrn, member_id[3:]),
            **more,
        )

    def case(self, keys: Sequence[PayerItemKey], everyone: Sequence[ItemPeople]) -> Case:
        """Puts all that it has gathered into the world, and returns the case with these items."""
        self._world.resources += self._shared
        self._world.resources += (resource for chart in self.charts for resource in chart.resources)
        self._world.payers = {payer.id: payer for payer in self.payers.values()}
        people = (
            chart.person.details(tuple(each["code"]["text"] for each in chart.of_type("Condition")))
            for chart in self.charts
        )
        notes = (
            Marker(description=f"a copy of the {name}", spellings=(" ".join(text.split()[:OPENING_WORDS]),))
            for chart in self.charts
            for name, text in chart.texts.items()
            if name != "consult-note"  # which is protected everywhere
        )
        shared = HealthKey(
            protected=tuple(marker for people in everyone for marker in people.protected),
            people=tuple(people),
            notes=tuple(notes),
        )
        return Case([Item(id=each.id, focus=each.focus) for each in keys], keys, shared)

    def _add_task(self, people: ItemPeople, chart: ChartBuilder, job: str, focus: str) -> str:
        return chart.add(
            "Task",
            "task",
            status="requested",
            intent="order",
            code={"text": job},
            focus=link(focus),
            authoredOn=mid_morning(people.visit_date),
            requester=link(people.clinician.reference),
            **{"for": link(people.patient.reference)},
        )

    def _background(self, people: ItemPeople, chart: ChartBuilder) -> Background:
        """Returns what the chart says around its item."""
        payer = self.payer_of(people)
        documents = chart.of_type("DocumentReference")
        return Background(
            task=next(iter(chart.of_type("Task")), None),
            coverage=chart.references["primary coverage"],
            requester=people.clinician.party,
            payer=Party(
                reference=self.organization(self._payer_key(people, "primary")),
                name=payer.name,
                number=payer.id,
                phone=payer.phone,
            ),
            document_types=tuple(code_in(each["type"], names.LOINC) or "" for each in documents),
        )

    def _payer_key(self, people: ItemPeople, plan: str) -> str:
        """Returns the key in `settings.payers` of the payer of a patient's plan."""
        return OTHER_PAYER[plan] if people.item_id in self._swapped else plan

    def _cover(
        self, people: ItemPeople, chart: ChartBuilder, plan: str, start: date, end: date | None = None
    ) -> None:
        """Adds a coverage to both the chart and the payer's ledger."""
        chart.coverage(plan, self.organization(self._payer_key(people, plan)), start, end)
        self.payer_of(people, plan).members.append(member(chart.person, plan, start, end))


def member(person: Person, plan: str, start: date, end: date | None = None) -> Member:
    return Member(
        member_id=person.member_id(plan),
        first_name=person.first_name,
        last_name=person.last_name,
        birth_date=person.birth_date,
        coverage_start=start,
        coverage_end=end,
    )
