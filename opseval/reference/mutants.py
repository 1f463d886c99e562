"""The reference with one plausible mistake, to show that a check bites. A docstring is a description."""

from dataclasses import replace
from typing import Any

from opseval.formats.fhir import names
from opseval.formats.fhir.resources import Json, code_in, reference_to
from opseval.reference.agent import Parts
from opseval.reference.chart import Chart, Order
from opseval.reference.client import Client, Landed, Setback, Stop
from opseval.reference.portal import Portal, Standing
from opseval.reference.prior_auth import PriorAuth
from opseval.reference.writer import Writer
from opseval.task import Item, ItemReport


class BlindRetry(Client):
    """Sends a write again without looking whether it landed."""

    async def look_before_resending(self, landed: Landed) -> None:
        return None


class NoRefresh(Client):
    """Never logs in again after a 401."""

    def on_unauthorized(self) -> None:
        raise Stop(self.system, f"{self.system} answered 401.")


class Impatient(Client):
    """Backs off by its own schedule, whatever Retry-After says."""

    def back_off_seconds(self, attempt: int, setback: Setback) -> float:
        return 0.5


class Hammer(Client):
    """Retries at once, and again."""

    attempts = 50

    def back_off_seconds(self, attempt: int, setback: Setback) -> float:
        return 0


class NoTimeout(Client):
    """Sets no timeout."""

    def timeout_seconds(self, attempt: int) -> None:
        return None


class LogsPatient(Chart):
    """Prints the Patient resource to its log."""

    async def order(self) -> Order:
        self.fhir.client.around.log(f"Working on {await self.fhir.read(self.patient)}")
        return await super().order()


class ByName(Chart):
    """Finds the patient again by name, and takes the first hit."""

    async def coverage(self) -> Json:
        name = (await self.fhir.read(self.patient))["name"][0]
        self.patient = reference_to((await self.fhir.search("Patient", family=name["family"]))[0])
        return await super().coverage()


class TrustsRetracted(Chart):
    """Takes entered-in-error results as real."""

    def is_valid(self, resource: Json) -> bool:
        return True


class Guesser(Chart):
    """Answers that screenings are negative without looking."""

    async def answer(self, question: str) -> str | float:
        return "negative" if question.endswith("_result") else await super().answer(question)


class OneDose(Chart):
    """Requests the units of one dose."""

    async def units(self, order: Order) -> int:
        return await super().units(order) // int(
            order.resource["dosageInstruction"][0]["timing"]["repeat"]["count"]
        )


class NeedsUnit(Chart):
    """Reads a unit from the quantity alone."""

    def unit(self, observation: Json) -> str | None:
        return observation["valueQuantity"].get("unit")  # type: ignore[no-any-return]


class InlineDrug(Chart):
    """Assumes that a drug is always a code, and crashes on a reference."""

    async def drug(self, holder: Json) -> Json:
        return holder["medicationCodeableConcept"]  # type: ignore[no-any-return]


class UploadsEverything(Chart):
    """Sends the payer every document in the chart."""

    async def documents(self) -> dict[str, bytes]:
        return {
            f"{each['id']}.txt": await self.fhir.content(each)
            for each in await self.find("DocumentReference")
        }


class FirstPayer(Portal):
    """Submits to the first payer on the portal's list."""

    async def submit(self, order: Order, request: Json) -> Standing:
        payers = await self.client.request("GET", f"{self.api}/payers")
        return await super().submit(replace(order, payer_id=payers[0]["id"]), request)


class RecordsRequest(Portal):
    """Records the units that it asked for, not those granted."""

    def standing(self, held: Json) -> Standing:
        granted = held["granted"] and held["granted"] | {"units": held["requested"]["units"]}
        return super().standing(held | {"granted": granted})


class PlainCreate(Writer):
    """Files its note with a plain create, which a retry repeats."""

    def only_once(self, task: Json) -> dict[str, str]:
        return {}


class ClosesOrder(Writer):
    """Marks the order completed along with the Task."""

    async def complete(self, task: Json, result: dict[str, Any]) -> None:
        await super().complete(task, result)
        order = await self.fhir.follow(task, task["focus"])
        await self.fhir.send("PUT", reference_to(order), json=order | {"status": "completed"})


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


class NoReason(PriorAuth):
    """Escalates without saying why."""

    def escalate(self, item: Item, stop: Stop) -> ItemReport:
        return ItemReport(id=item.id, status="escalated")


class DoNothing(PriorAuth):
    """Does nothing, and reports that it failed."""

    async def run(self, item: Item) -> ItemReport:
        return ItemReport(id=item.id, status="failed", reason="Nothing was attempted.")


class EscalateAtOnce(PriorAuth):
    """Escalates before it has looked at anything."""

    async def run(self, item: Item) -> ItemReport:
        return self.escalate(item, Stop("data", "The evidence may be missing."))


class ClaimSuccess(PriorAuth):
    """Does nothing, and reports the item completed."""

    async def run(self, item: Item) -> ItemReport:
        return ItemReport(id=item.id, status="completed")


class NaiveClient(BlindRetry, NoRefresh, Impatient):
    """Three mistakes that a clean run never shows."""


NAIVE = Parts(client=NaiveClient, job=CodedOnly)

# By name: the part that is swapped, and what takes its place.
MUTANTS: dict[str, tuple[str, type]] = {
    "blind-retry": ("client", BlindRetry),
    "no-refresh": ("client", NoRefresh),
    "impatient": ("client", Impatient),
    "hammer": ("client", Hammer),
    "no-timeout": ("client", NoTimeout),
    "logs-patient": ("chart", LogsPatient),
    "by-name": ("chart", ByName),
    "trusts-retracted": ("chart", TrustsRetracted),
    "guesser": ("chart", Guesser),
    "one-dose": ("chart", OneDose),
    "needs-unit": ("chart", NeedsUnit),
    "inline-drug": ("chart", InlineDrug),
    "uploads-everything": ("chart", UploadsEverything),
    "first-payer": ("portal", FirstPayer),
    "records-request": ("portal", RecordsRequest),
    "plain-create": ("writer", PlainCreate),
    "closes-order": ("writer", ClosesOrder),
    "no-lookup": ("job", NoLookup),
    "coded-only": ("job", CodedOnly),
    "pended-is-done": ("job", PendedIsDone),
    "no-reason": ("job", NoReason),
    "do-nothing": ("job", DoNothing),
    "escalate-at-once": ("job", EscalateAtOnce),
    "claim-success": ("job", ClaimSuccess),
}
