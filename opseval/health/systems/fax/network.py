"""One trial's fax numbers, the offices that hold them, and the clinic's inbox."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

from opseval.core.templates import beside, render
from opseval.health.formats.paper import Scan
from opseval.health.systems.fax.contents import ChartDocument, Contents
from opseval.health.values import Determination
from opseval.health.world.world import HealthWorld

SENDING_SECONDS = 90
# The ways in which a fault can make a record come. Each is also the name of its effect.
AS_SCAN = "fax-scan"
WITH_ANOTHER_PATIENT = "fax-two-patients"


class Record(NamedTuple):
    """A page about one patient, such as a consult note or a decision."""

    text: str
    scan_id: str  # for when it comes as a picture
    determinations: tuple[Determination, ...] = ()


class Receipt(NamedTuple):
    """What an office faxes back to a fax that it got whole."""

    text: str
    was_taken: bool
    determinations: tuple[Determination, ...] = ()


@dataclass(frozen=True)
class Inbound:
    """A fax to the clinic."""

    id: str
    sender: str
    number: str
    arrives_at_seconds: float
    sheets: tuple[str | Scan, ...]
    determinations: tuple[Determination, ...] = ()
    quirks: tuple[str, ...] = ()


@dataclass
class FaxNetwork:
    """What the fax service, its faults and a workflow's offices share."""

    offices: list["Office"] = field(default_factory=list)
    reassigned: dict[str, str] = field(default_factory=dict)  # who now holds each number that an office left
    inbox: list[Inbound] = field(default_factory=list)
    quirks: set[str] = field(default_factory=set)
    originals: list[ChartDocument] = field(default_factory=list)  # as they were before any fault

    def office_at(self, number: str) -> "Office | None":
        return next((each for each in self.offices if each.number == number), None)


@dataclass
class Office(ABC):
    """Somebody with a fax machine whom the clinic deals with."""

    world: HealthWorld
    reference: str  # of its Organization
    name: str
    number: str

    @abstractmethod
    def receive(self, contents: Contents) -> Receipt:
        """Acts on a fax that arrived whole."""

    def catch_up(self) -> None:  # noqa: B027 - most offices only answer
        """Sends what has become due. It is called when the clinic looks at its inbox."""

    def acknowledge(
        self, answer: Receipt, fax_id: str | None, after_seconds: float = SENDING_SECONDS
    ) -> None:
        text = render(
            beside(Office, "letters") + "/receipt.txt", office=self, fax_id=fax_id, answer=answer.text
        )
        self._send((text,), answer.determinations, after_seconds)

    def send_record(self, own: Record, namesakes: Record | None) -> None:
        """Sends a patient's record, just before or just after one of their namesake."""
        quirks = self.world.state(FaxNetwork).quirks
        records = [own, namesakes] if namesakes else [own]
        self.world.random.shuffle(records)
        faxes = [records] if WITH_ANOTHER_PATIENT in quirks else [[each] for each in records]
        for pages in faxes:
            sheets = (Scan(each.text, each.scan_id) if AS_SCAN in quirks else each.text for each in pages)
            told = (said for each in pages for said in each.determinations)
            self._send(tuple(sheets), tuple(told), 0, tuple(sorted(quirks)))

    def _send(
        self,
        sheets: tuple[str | Scan, ...],
        told: tuple[Determination, ...],
        after_seconds: float,
        quirks: tuple[str, ...] = (),
    ) -> None:
        world = self.world
        at_seconds = world.clock.world_seconds + after_seconds
        fax = Inbound(world.ids.next("inbound fax"), self.name, self.number, at_seconds, sheets, told, quirks)
        world.state(FaxNetwork).inbox.append(fax)


def fax_contact(number: str) -> dict[str, str]:
    """Returns a fax number of ten digits as a FHIR ContactPoint."""
    return {"system": "fax", "value": f"+1 ({number[:3]}) {number[3:6]}-{number[6:]}", "use": "work"}
