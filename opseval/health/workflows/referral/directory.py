"""The specialists in the directory, with their offices, networks and slots."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from opseval.core.ids import Ids
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, concept
from opseval.health.systems.fax.network import fax_contact
from opseval.health.workflows.chart_builder import link
from opseval.health.workflows.people import telecom
from opseval.health.workflows.referral.names import NETWORK, TIME_ZONE

CARDIOLOGY = concept(names.SNOMED, "394579002", "Cardiology")
DERMATOLOGY = concept(names.SNOMED, "394582007", "Dermatology")
VISIT = timedelta(minutes=30)
# Each slot's working days after the first free one, its local time, and its status.
SLOTS = (
    (0, time(8), "busy"),
    (0, time(9), "free"),
    (1, time(16, 30), "free"),
    (2, time(10, 30), "free"),
    (15, time(11), "free"),
)
SATURDAY = 5


@dataclass(frozen=True)
class Specialist:
    """A doctor, the office where they work, and the network that they are in."""

    ids: Ids
    name: str
    office: str
    fax_number: str
    specialty: Json
    network: str  # the reference of its Organization
    time_zone: str
    first_free_day: date
    left_on: date | None = None  # if they no longer work there

    def reference(self, resource_type: str) -> str:
        return f"{resource_type}/{self.ids.of(f'{self.office} {resource_type}')}"

    @property
    def references(self) -> tuple[str, ...]:
        """Those of its resources but for its slots."""
        kinds = ("Practitioner", "PractitionerRole", "Organization", "Location", "Schedule")
        return tuple(map(self.reference, kinds))

    def resources(self) -> Iterator[Json]:
        given, family = self.name.split()
        contacts = [*telecom(f"855{self.fax_number[3:]}"), fax_contact(self.fax_number)]
        office = link(self.reference("Organization"))
        yield self._resource("Practitioner", name=[{"family": family, "given": [given], "suffix": ["MD"]}])
        yield self._resource("Organization", name=self.office, telecom=contacts)
        zone = {"url": TIME_ZONE, "valueCode": self.time_zone}
        yield self._resource("Location", extension=[zone], name=self.office, managingOrganization=office)
        yield self._resource(
            "PractitionerRole",
            extension=[{"url": NETWORK, "valueReference": link(self.network)}],
            active=self.left_on is None,
            **({"period": {"end": str(self.left_on)}} if self.left_on else {}),
            practitioner=link(self.reference("Practitioner")),
            organization=office,
            specialty=[self.specialty],
            location=[link(self.reference("Location"))],
        )
        yield self._resource("Schedule", actor=[link(self.reference("PractitionerRole"))])
        yield from self.slots()

    def slots(self) -> Iterator[Json]:
        for place, (days_later, local_time, status) in enumerate(SLOTS):
            day = _working_day(self.first_free_day, days_later)
            start = datetime.combine(day, local_time, ZoneInfo(self.time_zone)).astimezone(UTC)
            yield {
                "resourceType": "Slot",
                "id": self.ids.of(f"{self.office} slot {place}"),
                "schedule": link(self.reference("Schedule")),
                "status": status,
                "start": f"{start:%Y-%m-%dT%H:%M:%SZ}",
                "end": f"{start + VISIT:%Y-%m-%dT%H:%M:%SZ}",
            }

    def _resource(self, resource_type: str, **elements: object) -> Json:
        return {
            "resourceType": resource_type,
            "id": self.reference(resource_type).partition("/")[2],
            **elements,
        }


def _working_day(first: date, days_later: int) -> date:
    """Returns the working day that is so many after the first one from a date."""
    days = (first + timedelta(each) for each in range(2 * days_later + 3))
    return [each for each in days if each.weekday() < SATURDAY][days_later]
