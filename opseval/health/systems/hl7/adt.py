"""What an ADT message does to the chart."""

from datetime import date

from opseval.core.errors import OpsevalError
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.patients import details_of, elements_for
from opseval.health.formats.fhir.resources import Json, concept, identifier_in, reference_to, survivor_of
from opseval.health.formats.hl7v2 import NULL, Message
from opseval.health.values import Details, Registered
from opseval.health.world.world import HealthWorld

STRUCTURES = {"A01": "ADT_A01", "A04": "ADT_A01", "A08": "ADT_A01", "A40": "ADT_A39"}
GENDERS = {
    "F": "female",
    "M": "male",
    "O": "other",
    "A": "other",
    "U": "unknown",
    "N": "unknown",
    "": "unknown",
}
# HL7's table 0357.
SEGMENT_MISSING = "100"
FIELD_MISSING = "101"
BAD_TYPE = "102"
BAD_VALUE = "103"
BAD_MESSAGE = "200"
BAD_EVENT = "201"
UNKNOWN_KEY = "204"
DUPLICATE_KEY = "205"
INTERNAL = "207"

# The names of the chart's own assigning authority, and the types of identifier that an MRN may be given.
OWN_AUTHORITIES = ("CLINIC", "CHART", "MR", "MRN", names.MRN.upper())
MRN_TYPES = ("", "MR", "MRN", "PI", "PT")
# Each detail's field and component of PID.
PLACES = {
    "last_name": (5, 1),
    "first_name": (5, 2),
    "birth_date": (7, 1),
    "gender": (8, 1),
    "street": (11, 1),
    "city": (11, 3),
    "state": (11, 4),
    "postal_code": (11, 5),
}
REQUIRED = {"last_name": 5, "first_name": 5, "birth_date": 7}  # with the field of PID that gives each


class Nack(OpsevalError):
    """A negative acknowledgment: AR if the message can't be taken at all, AE if its content is wrong."""

    def __init__(self, ack: str, code: str, cause: str, segment: str = "", field: int = 0) -> None:
        super().__init__(cause)
        self.ack = ack
        self.code = code
        self.location = (segment, "1", str(field or "")) if segment else ("",)


def apply(message: Message, world: HealthWorld) -> Registered:
    """Creates, updates or merges a patient, and returns the change. Raises a Nack."""
    event = _event(message)
    for name in ("EVN", "PID", "MRG" if event == "A40" else "PV1"):
        if not message.has(name):
            raise Nack("AE", SEGMENT_MISSING, f"An {event} needs a {name} segment.", name)
    if not message.repetitions("PID", 3):
        raise Nack("AE", FIELD_MISSING, "PID-3 needs an identifier.", "PID", 3)
    patient = _find(message, world, "PID", 3)
    if patient is None and event in ("A08", "A40"):
        raise Nack(
            "AE", UNKNOWN_KEY, "No patient has the MRN in PID-3, under the authority CLINIC.", "PID", 3
        )
    if patient and event == "A40":
        return _merge(message, world, patient)
    details = details_of(patient or {}) | _details(message)
    for name, field in REQUIRED.items():
        if not details[name]:
            raise Nack("AE", FIELD_MISSING, f"PID-{field} needs the {name.replace('_', ' ')}.", "PID", field)
    kept = {key: each for key, each in (patient or _new_patient(world)).items() if key != "address"}
    stored = world.chart.put(kept | elements_for(details), world.clock.timestamp)
    return Registered(
        action="update" if patient else "create", mrn=_mrn(stored), details=Details.model_validate(details)
    )


def _event(message: Message) -> str:
    """Returns the message's event, such as A04, once its header is checked."""
    kind, event, structure = (message.get("MSH", 9, component) for component in (1, 2, 3))
    if kind != "ADT":
        raise Nack("AR", BAD_MESSAGE, "MSH-9 must be an ADT message.", "MSH", 9)
    if event not in STRUCTURES:
        raise Nack("AR", BAD_EVENT, f"MSH-9 must name one of the events {', '.join(STRUCTURES)}.", "MSH", 9)
    # Senders often name the structure after the event, and older versions name none.
    if structure not in ("", STRUCTURES[event], f"ADT_{event}"):
        raise Nack("AR", BAD_MESSAGE, f"MSH-9 must give {event} the structure {STRUCTURES[event]}.", "MSH", 9)
    if not message.get("MSH", 10):
        raise Nack("AR", FIELD_MISSING, "MSH-10 needs a control ID.", "MSH", 10)
    return event


def _details(message: Message) -> dict[str, str]:
    """Returns the details that a message gives. One that it clears is empty."""
    details = {}
    for name, (field, component) in PLACES.items():
        value = message.get("PID", field, component)
        others = (message.get("PID", field, each) for each in range(2, 8))
        is_field_null = message.get("PID", field) == NULL and not any(others)
        if is_field_null or value == NULL:
            details[name] = ""
        elif value:
            details[name] = value
    if born := details.get("birth_date"):
        try:
            details["birth_date"] = date(int(born[:4]), int(born[4:6]), int(born[6:8])).isoformat()
        except ValueError:
            raise Nack("AE", BAD_TYPE, "PID-7 must be a date as YYYYMMDD.", "PID", 7) from None
    if "gender" in details:
        if details["gender"].upper() not in GENDERS:
            raise Nack("AE", BAD_VALUE, "PID-8 must be F, M, O or U.", "PID", 8)
        details["gender"] = GENDERS[details["gender"].upper()]
    return details


def _merge(message: Message, world: HealthWorld, survivor: Json) -> Registered:
    merged = _find(message, world, "MRG", 1)
    if merged is None or merged is survivor:
        raise Nack(
            "AE", UNKNOWN_KEY, "MRG-1 must be the MRN of another patient, who is not yet merged.", "MRG", 1
        )
    for one, other, kind in ((merged, survivor, "replaced-by"), (survivor, merged, "replaces")):
        link = {"other": {"reference": reference_to(other)}, "type": kind}
        world.chart.put(
            one | {"active": one is survivor, "link": [*one.get("link", ()), link]}, world.clock.timestamp
        )
    details = Details.model_validate(details_of(survivor))
    return Registered(action="merge", mrn=_mrn(survivor), details=details, merged_mrn=_mrn(merged))


def _find(message: Message, world: HealthWorld, segment: str, field: int) -> Json | None:
    """Returns the unmerged patient, with a whole birth date, whose MRN is in this field."""
    given = [
        message.get(segment, field, 1, each)
        for each in message.repetitions(segment, field)
        if _is_mrn(message, segment, field, each)
    ]
    whole = (each for each in world.chart.of_type("Patient") if len(each.get("birthDate", "")) == 10)
    return next((each for each in whole if _mrn(each) in given and not survivor_of(each)), None)


def _is_mrn(message: Message, segment: str, field: int, repetition: int) -> bool:
    """Whether an identifier is the chart's own. Another authority's may be the same number."""
    authority = {message.get(segment, field, 4, repetition, part).upper() for part in (1, 2)} - {""}
    facilities = (message.get("MSH", each).upper() for each in (4, 6))  # the agent works for the clinic
    is_own = not authority or not authority.isdisjoint((*OWN_AUTHORITIES, *facilities))
    return is_own and message.get(segment, field, 5, repetition).upper() in MRN_TYPES


def _new_patient(world: HealthWorld) -> Json:
    patient_id = world.ids.next("resource")
    kind = concept(f"{names.HL7}/v2-0203", "MR", "Medical record number")
    identifier = {"type": kind, "system": names.MRN, "value": f"MR{world.ids.digits(patient_id, 8)}"}
    return {"resourceType": "Patient", "id": patient_id, "identifier": [identifier], "active": True}


def _mrn(patient: Json) -> str:
    return identifier_in(patient, names.MRN) or ""
