"""What becomes of a fax once the service has accepted it."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, NamedTuple

from opseval.core.http import Request
from opseval.health.systems.fax.contents import contents_of, documents_in
from opseval.health.systems.fax.network import SENDING_SECONDS, FaxNetwork
from opseval.health.systems.fax.outgoing import Outgoing
from opseval.health.systems.fax.values import Faxed
from opseval.health.world.chart import Chart
from opseval.health.world.world import HealthWorld

Trouble = Literal["busy", "failed", "pages-lost", "unconfirmed"]
UNKNOWN_HOLDER = "an unknown holder"


class _Outcome(NamedTuple):
    """What the service reports, and the share of the pages that really arrive."""

    status: str
    reason: str | None
    share_arriving: float


OUTCOMES: dict[Trouble | None, _Outcome] = {
    None: _Outcome("delivered", None, 1),
    "busy": _Outcome("failed", "The line was busy.", 0),
    "failed": _Outcome("failed", "The connection was lost.", 0),
    "pages-lost": _Outcome("partial", "The connection was lost before the last page.", 0.5),
    "unconfirmed": _Outcome("failed", "The connection was lost.", 1),
}


@dataclass(frozen=True)
class TroubledRequest(Request):
    """A request to send a fax that a fault will spoil."""

    trouble: Trouble | None = None


@dataclass(frozen=True)
class SentFax:
    """A fax in the service's list of those sent."""

    change: Faxed
    tag: str
    outcome: _Outcome
    accepted_at_seconds: float

    def is_under_way(self, world: HealthWorld) -> bool:
        return world.clock.world_seconds < self.accepted_at_seconds + SENDING_SECONDS

    def as_json(self, world: HealthWorld) -> dict[str, Any]:
        """Returns it as the service shows it now."""
        fax = self.change
        shown = {"id": fax.fax_id, "to": f"+1{fax.number}", "tag": self.tag or None, "pages": fax.pages}
        shown["accepted_at"] = timestamp(world, self.accepted_at_seconds)
        if self.is_under_way(world):
            return shown | {"status": "sending", "pages_delivered": 0, "reason": None}
        delivered = 0 if self.outcome.status == "failed" else fax.pages_arrived
        return shown | {
            "status": self.outcome.status,
            "pages_delivered": delivered,
            "reason": self.outcome.reason,
        }


def send(world: HealthWorld, fax: Outgoing, trouble: Trouble | None) -> SentFax:
    """Sends a fax to whoever holds its number. Raises a Refusal if it can't be read."""
    network = world.state(FaxNetwork)
    text, pages = fax.read()
    chart = Chart(world.chart.base)  # as it was served, so that the agent's own notes count as its own words
    served = documents_in(chart.of_type("DocumentReference"), chart.get)
    contents = contents_of(text, network.originals, served)
    outcome = OUTCOMES[trouble]
    fax_id = world.ids.next("fax")
    office = network.office_at(fax.number)
    answer = None
    if office and outcome.share_arriving == 1:
        answer = office.receive(contents)
        office.acknowledge(answer, fax_id)
    change = Faxed(
        fax_id=fax_id,
        number=fax.number,
        recipient=office.name if office else network.reassigned.get(fax.number, UNKNOWN_HOLDER),
        office=office.reference if office else None,
        pages=pages,
        pages_arrived=int(pages * outcome.share_arriving),
        was_taken=answer is not None and answer.was_taken,
        enclosures=contents.enclosures,
        cover=contents.cover,
    )
    return SentFax(change, fax.tag, outcome, world.clock.world_seconds)


def timestamp(world: HealthWorld, seconds: float) -> str:
    return f"{world.clock.start + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"
