"""Finds all that `Patient/$everything` returns."""

from opseval.core.errors import suggestion
from opseval.health.formats.fhir import definitions
from opseval.health.formats.fhir.outcome import refusal
from opseval.health.formats.fhir.resources import Json, local_reference, patients_of, reference_to
from opseval.health.formats.fhir.search import Search, Source
from opseval.health.systems.fhir.interactions import Interaction
from opseval.health.systems.fhir.paging import criteria_of
from opseval.health.systems.fhir.writebacks import binaries_of

# `start` and `end` bound the date of care, which a resource without one passes.
CARE_DATES = {"start": "ge", "end": "le"}
PARAMETERS = ("_type", "_since", *CARE_DATES)


def everything(interaction: Interaction, source: Source, search: Search, base_url: str) -> list[Json]:
    """Returns the patient, or every patient, then their records, and then what those refer to."""
    _check_parameters(interaction)
    patients = search.matches("Patient", [("_id", interaction.id)] if interaction.id else [])
    if not patients:
        return []
    named = ",".join(map(reference_to, patients))
    found = {reference_to(each): each for each in patients}
    for kind in sorted(definitions.resource_types()):
        links = [each for each in ("patient", "subject") if each in definitions.search_parameters(kind)]
        if links:
            found |= {reference_to(each): each for each in search.matches(kind, [(links[0], named)])}
    for each in search.included(list(found.values()), [("_include:iterate", "*")]):
        # Another patient, such as a policy's subscriber, keeps their own record.
        if all(patient in found for patient in patients_of(each)):
            found[reference_to(each)] = each
    for note in [each for each in found.values() if each["resourceType"] == "DocumentReference"]:
        binaries = (source.get(local_reference(each, base_url)) for each in binaries_of(note, base_url))
        found |= {reference_to(each): each for each in binaries if each}
    return [each for each in found.values() if _is_asked_for(each, interaction, search)]


def _check_parameters(interaction: Interaction) -> None:
    for name, _ in criteria_of(interaction.parameters):
        if name not in PARAMETERS:
            raise refusal(400, "not-supported", f"$everything takes {', '.join(PARAMETERS)} and _count.")
    for kind in interaction.types_asked_for:
        if kind not in definitions.resource_types():
            hint = suggestion(kind, sorted(definitions.resource_types()))
            raise refusal(400, "value", f"_type: {kind[:80]!r} is not a resource type; {hint}")


def _is_asked_for(resource: Json, interaction: Interaction, search: Search) -> bool:
    kind = resource["resourceType"]
    if interaction.types_asked_for and kind not in interaction.types_asked_for:
        return False
    care_date = definitions.search_parameters(kind).get("date")
    has_care_date = bool(care_date and care_date.values(resource))
    for name, text in criteria_of(interaction.parameters):
        if name == "_since" and not search.filter(kind, "_lastUpdated", f"gt{text}")(resource):
            return False
        if (
            name in CARE_DATES
            and has_care_date
            and not search.filter(kind, "date", CARE_DATES[name] + text)(resource)
        ):
            return False
    return True
