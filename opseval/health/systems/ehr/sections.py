"""The tabs of a patient's chart."""

from typing import NamedTuple


class Section(NamedTuple):
    """One tab, with the types of resource that it lists."""

    title: str
    resource_types: tuple[str, ...]


# By the last step of its path.
SECTIONS = {
    "coverage": Section("Coverage", ("Coverage",)),
    "problems": Section("Problems", ("Condition",)),
    "orders": Section("Orders", ("MedicationRequest", "ServiceRequest", "DeviceRequest")),
    "results": Section("Results", ("Observation",)),
    "medications": Section("Medications", ("MedicationStatement",)),
    "allergies": Section("Allergies", ("AllergyIntolerance",)),
    "procedures": Section("Procedures", ("Procedure",)),
    "claims": Section("Claims", ("Claim",)),
    "notes": Section("Notes", ("DocumentReference",)),
}
# The label of each field of a task's result, by its name in the handbook.
RESULT_FIELDS = {
    "decision": "Decision",
    "reference": "Reference",
    "units": "Units",
    "start": "Start",
    "end": "End",
    "amount": "Amount",
}
