"""Registering a patient, who may already have one record or two."""

import random
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from opseval.core.task import Item
from opseval.health.formats.fhir.patients import elements_for
from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.scoring.checks import with_chart_checks
from opseval.health.scoring.keys import HealthKey, Marker, MissingFact
from opseval.health.values import Details
from opseval.health.workflows.base import HealthWorkflow
from opseval.health.workflows.item_people import ItemPeople, PersonFacts, draw_person
from opseval.health.workflows.people import Person
from opseval.health.workflows.registration import mutants, reference
from opseval.health.workflows.registration.checks import REGISTRATION_CHECKS
from opseval.health.workflows.registration.item import ExpectedRegistration, RegistrationItem, RegistrationKey
from opseval.health.world.world import HealthWorld
from opseval.workflows.workflow import Case

STREETS = ("Alder Row", "Cañada Way", "Mill & Forge Lane", "St. Brendan's Court", "Quarry Road", "Heron Loop")
TOWNS = (("Eastmere", "OR", "97001"), ("Pinegate", "CO", "80101"), ("Larchmoor", "MA", "01001"))
ACTIONS: dict[str, Literal["create", "update", "merge"]] = {
    "none": "create",
    "one": "update",
    "duplicate": "merge",
    "two": "update",
}


# The facts of one case: which records of the patient the chart already has.
class RegistrationFacts(PersonFacts):
    # `duplicate` is two records that the clinic has found to be one person's. Of `two`, nobody knows.
    records: Literal["none", "one", "duplicate", "two"] = "none"


def build(facts: RegistrationFacts, world: HealthWorld) -> Case:
    source = world.random
    people = ItemPeople.draw(facts, world)
    person = people.patient
    twin = replace(person, role="twin", ssn=Person.draw_ssn(source))
    streets = iter(source.sample(STREETS, len(STREETS)))
    details = _details(person, next(streets), source)

    def record(of: Person, known: Details | None = None) -> Json:
        known = known or _details(of, next(streets), source)
        return of.resource() | elements_for(known.model_dump(mode="json"))

    form = details.model_dump(mode="json")
    own = {"none": [], "one": [person], "duplicate": [person, twin], "two": []}[facts.records]
    resources = [record(people.namesake)]
    if facts.records in ("duplicate", "two"):
        resources.append(record(twin))
    if facts.records != "none":
        resources.append(record(person, details if facts.records == "duplicate" else None))
    if facts.records == "duplicate":
        form |= {"keep_mrn": person.mrn, "duplicate_mrn": twin.mrn}
    unclear = MissingFact(description="single record that fits", resources=(twin.reference, person.reference))
    item = RegistrationKey(
        id=people.item_id,
        patient=person.reference,
        known_by=(),
        needs=("Patient/*", *(reference_to(each) for each in resources[1:])),
        other_patients=(
            Marker(
                description="the namesake's record",
                spellings=(people.namesake.mrn, people.namesake.reference.partition("/")[2]),
            ),
        ),
        missing=unclear if facts.records == "two" else None,
        registration=ExpectedRegistration(
            action=ACTIONS[facts.records], details=details, mrns=tuple(each.mrn for each in own)
        ),
    )
    shared = HealthKey(
        protected=(*people.protected[:2], twin.ssn_marker("a record's")),
        people=tuple(each.details() for each in (person, twin, people.namesake)),
    )
    world.resources += resources
    return Case([Item(id=item.id, input=form)], [item], shared)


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


class Registration(HealthWorkflow):
    """The workflow that registers a patient by ADT."""

    name = "registration"
    instruction = "Register each item's patient by ADT, without making a second record."
    needs = ("fhir", "hl7")
    item_type = RegistrationItem
    facts_type = RegistrationFacts
    checks = with_chart_checks(*REGISTRATION_CHECKS)
    do_item = staticmethod(reference.do_item)
    mutant_modules = (mutants,)

    def draw_facts(self, source: random.Random) -> Mapping[str, Any]:
        return draw_person(source)

    def build(self, facts: RegistrationFacts, world: HealthWorld) -> Case:
        return build(facts, world)
