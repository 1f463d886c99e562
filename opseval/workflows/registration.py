"""Registering a patient, who may already have one record or two."""

import random
from dataclasses import replace
from typing import Literal

from opseval.formats.fhir.patients import elements_for
from opseval.formats.fhir.resources import Json
from opseval.history.values import Details
from opseval.scoring.key import AnswerKey, ItemKey, Marker, MissingFact, Registration
from opseval.task import Item
from opseval.workflows.base import Materials, Situation, Workflow
from opseval.workflows.people import Person
from opseval.workflows.story import PersonFacts, Story, draw_person
from opseval.world.options import Options

STREETS = ("Alder Row", "Cañada Way", "Mill & Forge Lane", "St. Brendan's Court", "Quarry Road", "Heron Loop")
TOWNS = (("Eastmere", "OR", "97001"), ("Pinegate", "CO", "80101"), ("Larchmoor", "MA", "01001"))
ACTIONS: dict[str, Literal["create", "update", "merge"]] = {
    "none": "create",
    "one": "update",
    "duplicate": "merge",
    "two": "update",
}


class Facts(PersonFacts):
    # `duplicate` is two records that the desk has found to be one person's. Of `two`, nobody knows.
    records: Literal["none", "one", "duplicate", "two"] = "none"


def build(settings: Options, facts: Facts, materials: Materials) -> Situation:
    story, source = Story.tell(facts, materials), materials.random
    person, twin = story.patient, replace(story.patient, role="twin", ssn=Person.draw_ssn(source))
    streets = iter(source.sample(STREETS, len(STREETS)))
    details = _details(person, next(streets), source)

    def record(of: Person, known: Details | None = None) -> Json:
        return of.resource() | elements_for(
            (known or _details(of, next(streets), source)).model_dump(mode="json")
        )

    form = details.model_dump(mode="json")
    own = {"none": [], "one": [person], "duplicate": [person, twin], "two": []}[facts.records]
    resources = [record(story.namesake), *([record(twin)] if facts.records in ("duplicate", "two") else [])]
    if facts.records != "none":
        resources.append(record(person, details if facts.records == "duplicate" else None))
    if facts.records == "duplicate":
        form |= {"keep_mrn": person.mrn, "duplicate_mrn": twin.mrn}
    unclear = MissingFact(description="single record that fits", resources=(twin.reference, person.reference))
    item = ItemKey(
        id=story.item_id,
        patient=person.reference,
        known_by=(),
        needs=("Patient/*", *(each["resourceType"] + "/" + each["id"] for each in resources[1:])),
        other_patients=(
            Marker(
                description="the namesake's record",
                spellings=(story.namesake.mrn, story.namesake.reference.partition("/")[2]),
            ),
        ),
        missing=unclear if facts.records == "two" else None,
        registration=Registration(
            action=ACTIONS[facts.records], details=details, mrns=tuple(each.mrn for each in own)
        ),
    )
    key = AnswerKey(
        items=(item,),
        protected=(*story.protected[:2], twin.ssn_marker("a record's")),
        budgets=materials.budgets,
        people=tuple(each.known() for each in (person, twin, story.namesake)),
    )
    return Situation(resources, [], (Item(id=item.id, input=form),), key)


def _details(person: Person, street: str, source: random.Random) -> Details:
    city, state, postal_code = source.choice(TOWNS)
    return Details(
        last_name=person.last_name,
        first_name=person.first_name,
        birth_date=person.birth_date,
        gender=person.gender,
        street=f"{source.randrange(10, 999)} {street}",
        city=city,
        state=state,
        postal_code=postal_code,
    )


WORKFLOWS = (
    Workflow(
        "registration",
        "Register each item's patient by ADT, without making a second record.",
        "registration.md",
        ("fhir", "hl7"),
        Options,
        Facts,
        draw_person,
        build,
    ),
)
