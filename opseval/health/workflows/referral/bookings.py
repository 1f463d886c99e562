"""What an Appointment and a message to the patient say."""

from collections.abc import Iterator

from opseval.health.formats.fhir.resources import Json, reference_in
from opseval.health.workflows.referral.names import HOLDING


def slot_of(appointment: Json | None) -> str | None:
    """Returns the Slot that an Appointment holds. One that is cancelled holds none."""
    if not appointment or appointment.get("status") not in HOLDING:
        return None
    reference = next((each.get("reference", "") for each in appointment.get("slot", ())), "")
    return reference_in(reference) or None


def actors_of(appointment: Json) -> Iterator[str]:
    links = (each.get("actor", {}) for each in appointment.get("participant", ()))
    return (each["reference"] for each in links if "reference" in each)


def message_to(patient: str, resource: Json | None) -> str | None:
    """Returns the text that a resource sends to a patient, if it is a Communication that was sent."""
    if not resource or (resource["resourceType"], resource.get("status")) != ("Communication", "completed"):
        return None
    if all(each.get("reference") != patient for each in resource.get("recipient", ())):
        return None
    return "\n".join(each.get("contentString", "") for each in resource.get("payload", ()))
