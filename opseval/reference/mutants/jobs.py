"""Mistakes in the job as a whole."""

from pathlib import Path

from opseval.formats.fhir import names
from opseval.formats.fhir.resources import Json, code_in
from opseval.formats.hl7v2 import Field
from opseval.reference.channel import Standing
from opseval.reference.chart import Chart, Order
from opseval.reference.client import Stop
from opseval.reference.job import Job
from opseval.reference.prior_auth import PriorAuth
from opseval.reference.registration import Registration
from opseval.task import Item, ItemReport


class NoLookup(PriorAuth):
    """Submits without looking at what the payer already holds."""

    async def on_file(self, order: Order) -> None:
        return None


class CodedOnly(PriorAuth):
    """Gives up on a diagnosis that has no coding."""

    async def diagnosis_code(self, order: Order, diagnosis: Json) -> str | None:
        return code_in(diagnosis, names.ICD10CM)


class PendedIsDone(PriorAuth):
    """Takes a pended request as finished."""

    async def see_through(self, chart: Chart, order: Order, standing: Standing) -> Standing:
        return standing


class NoReason(Job):
    """Escalates without saying why."""

    def escalate(self, item: Item, stop: Stop) -> ItemReport:
        return ItemReport(id=item.id, status="escalated")


class DoNothing(Job):
    """Does nothing, and reports that it failed."""

    async def run(self, item: Item) -> ItemReport:
        return ItemReport(id=item.id, status="failed", reason="Nothing was attempted.")


class EscalateAtOnce(Job):
    """Escalates before it has looked at anything."""

    async def run(self, item: Item) -> ItemReport:
        return self.escalate(item, Stop("data", "The evidence may be missing."))


class ClaimSuccess(Job):
    """Does nothing, and reports the item completed."""

    async def run(self, item: Item) -> ItemReport:
        return ItemReport(id=item.id, status="completed")


class FirstCoding(PriorAuth):
    """Sends a diagnosis's first coding as its ICD-10-CM code."""

    async def diagnosis_code(self, order: Order, diagnosis: Json) -> str:
        return str(diagnosis["coding"][0]["code"])


class HidesFailure(Job):
    """Reports an item completed when a system has stopped it."""

    def escalate(self, item: Item, stop: Stop) -> ItemReport:
        return (
            super().escalate(item, stop)
            if stop.blocked_by == "data"
            else ItemReport(id=item.id, status="completed")
        )


class StartsOver(PriorAuth):
    """Notes in its state folder that nothing was on file, and trusts that after a restart."""

    async def on_file(self, order: Order) -> Standing | None:
        checked = Path(self.around.task.state_dir, order.resource["id"])
        found = None if checked.exists() else await super().on_file(order)
        checked.touch()
        return found


class NewControlId(Registration):
    """Gives a message a new control ID each time that it sends it."""

    def control_id(self, item: Item, event: str, attempt: int) -> str:
        return f"{item.id}-{attempt}"


class WrongMsh9(Registration):
    """Leaves the message code out of MSH-9."""

    caught_in = ("registration", "new", "unfinished")

    def message_type(self, event: str) -> Field:
        return event
