"""The two layouts of a new request: the usual one, and a redesign."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from opseval.health.systems.portal.pages import SERVICE_CODE
from opseval.health.systems.portal.rendering import DATE_FORMAT, Field

BIRTH_DATE = Field("member_birth_date", "Member's date of birth", DATE_FORMAT)


@dataclass(frozen=True)
class Layout:
    """The steps and the fields of the form for a new request."""

    steps: Mapping[str, str]  # titles, in order
    fields: Mapping[str, tuple[Field, ...]]  # by step
    forward: str  # the label of the button that leads to the next step
    api_names: Mapping[str, str] = field(default_factory=dict)  # new names, by the usual ones

    def swap(self, name: str) -> str:
        """Returns a field's new name for its usual one, and the other way round.

        So an old name is an unknown one.
        """
        return {**self.api_names, **{new: old for old, new in self.api_names.items()}}.get(name, name)

    def swap_keys(self, node: Any) -> Any:
        return {self.swap(key): value for key, value in node.items()} if isinstance(node, dict) else node


USUAL = Layout(
    {
        "service": "Service",
        "provider": "Provider",
        "clinical": "Clinical questions",
        "documents": "Documents",
        "review": "Review",
    },
    {
        "service": (
            SERVICE_CODE,
            Field("diagnosis_code", "Diagnosis code", "A billable ICD-10-CM code."),
            Field("units", "Units", "For the whole period."),
            Field("start_date", "Start date", DATE_FORMAT),
            Field("end_date", "End date", DATE_FORMAT),
        ),
        "provider": (
            Field("provider_npi", "Ordering provider NPI"),
            Field("contact_name", "Contact name"),
            Field("contact_phone", "Contact phone", "Ten digits, with no punctuation."),
        ),
    },
    "Continue",
)
REDESIGN = Layout(
    {
        "provider": "Requester",
        "service": "Treatment",
        "documents": "Attachments",
        "clinical": "Medical necessity",
        "review": "Summary",
    },
    {
        "provider": (
            Field(
                "contact_phone", "Phone number for questions", "Ten digits, with no punctuation.", alias="f31"
            ),
            Field("contact_name", "Name of contact person", alias="f17"),
            Field("provider_npi", "NPI of the prescriber", alias="f08"),
        ),
        "service": (
            Field("start_date", "Treatment starts on", DATE_FORMAT, alias="f52"),
            Field("end_date", "Treatment ends on", DATE_FORMAT, alias="f44"),
            Field("diagnosis_code", "Primary diagnosis (ICD-10-CM)", "It must be billable.", alias="f29"),
            Field("service_code", "Requested service (HCPCS)", alias="f63"),
            Field("units", "Total billing units", "For the whole period.", alias="f75"),
        ),
    },
    "Next",
    {
        "service_code": "procedure_code",
        "units": "quantity",
        "start_date": "service_from",
        "end_date": "service_through",
        "provider_npi": "prescriber_npi",
    },
)
