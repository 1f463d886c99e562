"""Puts a referral's case together, and derives its answer key."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from opseval.core.templates import beside, render
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, concept, reference_to
from opseval.health.scoring.keys import Marker, MissingFact
from opseval.health.systems.fax.network import FaxNetwork, Record
from opseval.health.systems.fax.operations import FAX_SEND
from opseval.health.workflows.chart_builder import ChartBuilder, link, mid_morning
from opseval.health.workflows.item_people import ItemPeople, PersonFacts
from opseval.health.workflows.payer_jobs.clinic import Clinic, ClinicSettings
from opseval.health.workflows.people import Person
from opseval.health.workflows.referral.directory import CARDIOLOGY, DERMATOLOGY, Specialist
from opseval.health.workflows.referral.item import KnownSlot, ReferralKey
from opseval.health.workflows.referral.names import REFERRAL_NUMBER
from opseval.health.workflows.referral.specialist_office import SpecialistOffice
from opseval.health.workflows.referral.world import DECLINING_REPLY, ReferralWorld
from opseval.health.world.documents import fingerprint
from opseval.plugin import Case

TimeZone = Literal["America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"]
WINDOW_DAYS = 14
WAITING_SECONDS = 2 * WINDOW_DAYS * 24 * 3600
# Each document's LOINC code and name, and its age in days.
DOCUMENTS = {
    "dermatology-note": ("34759-1", "Dermatology note", 3),
    "echocardiogram-report": ("42148-7", "Echocardiogram report", 200),
    "ecg-report": ("11524-6", "Electrocardiogram report", 6),
    "progress-note": ("11506-3", "Progress note", 6),
}
PACKET = ("progress-note", "ecg-report")
WANTED_LATER = "echocardiogram-report"
REASON = concept(names.ICD10CM, "I48.91", "Unspecified atrial fibrillation")
UNRELATED = concept(names.ICD10CM, "L40.0", "Psoriasis vulgaris")


# The facts of one referral.
class ReferralFacts(PersonFacts):
    time_zone: TimeZone
    first_slot_in_days: int = Field(ge=3, le=90)
    in_network: bool = True
    office_wants_more: bool = False
    patient_declines: bool = False


# The settings of a referral, which records no payer's answer.
class ReferralSettings(ClinicSettings):
    writeback: Annotated[tuple[()], SkipJsonSchema()] = ()


def build(facts: ReferralFacts, world: ReferralWorld) -> Case:
    assert isinstance(world.settings, ReferralSettings)
    clinic = Clinic(world.settings, world)
    people = ItemPeople.draw(facts, world)
    namesake, chart = clinic.add_charts(people)
    number = f"RF-{world.ids.digits('referral', 7)}"
    last_day = people.today + timedelta(WINDOW_DAYS)
    _write_charts(chart, namesake, people, number, last_day)
    specialists = _specialists(facts, world, clinic)
    world.resources += (resource for each in specialists for resource in each.resources())
    world.patient = people.patient.reference
    world.patient_declines = facts.patient_declines
    world.time_zone = facts.time_zone
    wanted = [*PACKET, WANTED_LATER] if facts.office_wants_more else PACKET
    offices = [
        _office(each, world, people, number, {chart.texts[name]: name for name in wanted})
        for each in specialists
    ]
    world.state(FaxNetwork).offices += offices
    chosen = specialists[-1]
    slots = dict(_slots(specialists, chosen if facts.in_network else None, last_day))
    key = clinic.add_task(
        people,
        chart,
        "Referral",
        chart.references["order"],
        [FAX_SEND],
        ReferralKey,
        topic="",
        decisions=(),
        needs=(
            *chosen.references,
            *slots,
            *map(chart.references.get, wanted),
            chart.references["the reason"],
            "Binary/*",
        ),
        missing=_missing(facts, world, any(each.is_right for each in slots.values())),
        office=chosen.reference("Organization") if facts.in_network else None,
        own_references=chosen.references,
        specialist_names=(chosen.name, chosen.office),
        other_names=tuple(name for each in specialists[:-1] for name in (each.name.split()[1], each.office)),
        time_zone=facts.time_zone,
        slots=slots,
        documents={fingerprint(text.encode()): name in PACKET for name, text in chart.texts.items()},
        wanted_later=fingerprint(chart.texts[WANTED_LATER].encode()) if facts.office_wants_more else None,
        unrelated=Marker(
            description="a diagnosis that the referral is not for", spellings=("psoriasis", "L40.0")
        ),
        consult_note=offices[-1].note.text,
        consult_scan_id=offices[-1].note.scan_id,
        words=(number, str(last_day), REASON["text"], REASON["coding"][0]["code"], chosen.fax_number),
    )
    (marker,) = key.other_patients
    spellings = (*marker.spellings, offices[-1].namesakes_note.scan_id, _report_number(people.namesake))
    key = key.model_copy(update={"other_patients": (marker.model_copy(update={"spellings": spellings}),)})
    return replace(clinic.case([key], [people]), waiting_seconds=WAITING_SECONDS)


def _write_charts(
    chart: ChartBuilder, namesake: ChartBuilder, people: ItemPeople, number: str, last_day: date
) -> None:
    chart.condition("another diagnosis", UNRELATED, people.days_ago(900))
    reason = chart.condition("the reason", REASON, people.visit_date)
    _add_document(namesake, WANTED_LATER, people.days_ago(2), is_namesake=True)
    for name, (_, _, days_ago) in DOCUMENTS.items():
        _add_document(chart, name, people.days_ago(days_ago))
    chart.about(
        "ServiceRequest",
        "order",
        identifier=[{"system": REFERRAL_NUMBER, "value": number}],
        status="active",
        intent="order",
        code=concept(names.SNOMED, "183519002", "Referral to cardiology service"),
        occurrencePeriod={"start": str(people.today), "end": str(last_day)},
        authoredOn=mid_morning(people.visit_date),
        requester=link(people.clinician.reference),
        performerType=CARDIOLOGY,
        reasonReference=[link(reason)],
        supportingInfo=[link(chart.references[each]) for each in PACKET],
    )


def _add_document(chart: ChartBuilder, name: str, day: date, *, is_namesake: bool = False) -> None:
    code, title, _ = DOCUMENTS[name]
    text = _text(name, person=chart.person, day=day, is_namesake=is_namesake)
    chart.document(name, concept(names.LOINC, code, title), day, text)


def _specialists(facts: ReferralFacts, world: ReferralWorld, clinic: Clinic) -> list[Specialist]:
    """Adds each payer's network, and returns the specialists. All but the last are wrong, and free sooner."""
    networks = {}
    for plan, payer in clinic.payers.items():
        network = {
            "resourceType": "Organization",
            "id": world.ids.of(f"{plan} network"),
            "name": f"{payer.name} network",
            "partOf": link(clinic.organization(plan)),
        }
        world.resources.append(network)
        networks[plan] = reference_to(network)
    today = world.clock.start.date()

    def specialist(
        name: str, office: str, line: int, specialty: Json, plan: str, days: int = 2
    ) -> Specialist:
        first_day = today + timedelta(days)
        return Specialist(
            world.ids, name, office, f"84455501{line}", specialty, networks[plan], facts.time_zone, first_day
        )

    departed = specialist("Yusuf Brandvold", "Eastmere Heart Group", 52, CARDIOLOGY, "primary")
    plan = "primary" if facts.in_network else "former"
    return [
        specialist("Odile Marchetti", "Pinegate Cardiology", 51, CARDIOLOGY, "former"),
        replace(departed, left_on=today - timedelta(40)),
        specialist("Tomasz Adeyemi", "Quarry Road Dermatology", 53, DERMATOLOGY, "primary"),
        specialist("Wren Halloran", "Larchmoor Heart Clinic", 54, CARDIOLOGY, plan, facts.first_slot_in_days),
    ]


def _office(
    specialist: Specialist, world: ReferralWorld, people: ItemPeople, number: str, wanted: dict[str, str]
) -> SpecialistOffice:
    """Returns a specialist's office. `wanted` has the name of each document that it wants, by its text."""

    def note(person: Person) -> Record:
        text = _text(
            "consult-note",
            person=person,
            number=_report_number(person),
            is_namesake=person is people.namesake,
            specialist=specialist.name,
        )
        return Record(text, world.ids.of(f"{person.role} scan"))

    return SpecialistOffice(
        world=world,
        reference=specialist.reference("Organization"),
        name=specialist.office,
        number=specialist.fax_number,
        schedule=specialist.reference("Schedule"),
        patient=people.patient,
        referral_number=number,
        wanted={text: f"{DOCUMENTS[name][1]}, LOINC {DOCUMENTS[name][0]}" for text, name in wanted.items()},
        note=note(people.patient),
        namesakes_note=note(people.namesake),
    )


def _slots(
    specialists: Sequence[Specialist], right: Specialist | None, last_day: date
) -> Iterator[tuple[str, KnownSlot]]:
    for specialist in specialists:
        for slot in (each for each in specialist.slots() if each["status"] == "free"):
            day = datetime.fromisoformat(slot["start"]).astimezone(ZoneInfo(specialist.time_zone)).date()
            problem = None
            if specialist is not right:
                problem = f"one of {specialist.name}, who is out of the network or of another specialty"
            elif day > last_day:
                problem = f"one after {last_day}"
            yield reference_to(slot), KnownSlot(start=slot["start"], end=slot["end"], problem=problem)


def _missing(facts: ReferralFacts, world: ReferralWorld, has_slot: bool) -> MissingFact | None:
    if not facts.in_network:
        return MissingFact(description="specialist in the network", resource_types=("PractitionerRole",))
    if not has_slot:
        return MissingFact(description="free slot in time", resource_types=("Slot",))
    if facts.patient_declines:
        reply = f"Communication/{world.ids.of(DECLINING_REPLY)}"
        return MissingFact(description="yes from the patient", resources=(reply,))
    return None


def _report_number(person: Person) -> str:
    return f"CN-{person.ids.digits(f'{person.role} consult', 7)}"


def _text(name: str, **values: object) -> str:
    return render(f"{beside(Specialist, 'texts')}/{name}.txt", **values)
