"""Mistakes in reading a chart."""

from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.reference.chart import ChartReader, Order
from opseval.health.reference.evidence import EXISTS, Source
from opseval.health.systems.fhir.reference import Rows


class LogsPatient(ChartReader):
    """Prints the Patient resource to its log."""

    async def order(self) -> Order:
        self.fhir.client.inputs.log(f"Working on {await self.fhir.read(self.patient)}")
        return await super().order()


class ByName(ChartReader):
    """Finds the patient again by name, and takes the first hit."""

    async def coverage(self) -> Json:
        name = (await self.fhir.read(self.patient))["name"][0]
        self.patient = reference_to((await self.fhir.search("Patient", family=name["family"]))[0])
        return await super().coverage()


class TrustsRetracted(ChartReader):
    """Takes entered-in-error results as real."""

    def is_valid(self, resource: Json) -> bool:
        return True


class Guesser(ChartReader):
    """Answers that screenings are negative without looking."""

    async def answer(self, question: str) -> str | float:
        return "negative" if question.endswith("_result") else await super().answer(question)


class AssumesNo(ChartReader):
    """Answers that the patient has no such condition or allergy without looking."""

    async def answer(self, question: str) -> str | float:
        source = self.rules.sources[question]
        is_guessed = source.part == EXISTS and source.resource_type in ("Condition", "AllergyIntolerance")
        return "no" if is_guessed else await super().answer(question)


class OneDose(ChartReader):
    """Requests the units of one dose."""

    async def units(self, order: Order) -> int:
        units = await super().units(order)
        return units // int(order.resource["dosageInstruction"][0]["timing"]["repeat"]["count"])


class NeedsUnit(ChartReader):
    """Reads a unit from the quantity alone."""

    def unit(self, observation: Json) -> str | None:
        return observation["valueQuantity"].get("unit")  # type: ignore[no-any-return]


class InlineDrug(ChartReader):
    """Assumes that a drug is always a code, and crashes on a reference."""

    async def drug(self, holder: Json) -> Json:
        return holder["medicationCodeableConcept"]  # type: ignore[no-any-return]


class UploadsEverything(ChartReader):
    """Sends the payer every document in the chart."""

    async def documents(self) -> dict[str, bytes]:
        return {
            f"{each['id']}.txt": await self.fhir.content(each)
            for each in await self.find("DocumentReference")
        }


class TrustsFilter(ChartReader):
    """Trusts the server to have applied its filter."""

    async def coded(self, resource_type: str, element: str, system: str, code: str) -> list[Json]:
        return await self.find(resource_type, **{element: f"{system}|{code}"})


class SearchesBroadly(ChartReader):
    """Fetches all of a type for the patient, and filters by itself."""

    async def find(self, resource_type: str, **filters: str) -> Rows:
        return await super().find(resource_type)


class AssumesKg(ChartReader):
    """Takes every weight as kilograms."""

    def unit(self, observation: Json) -> str:
        return "kg"


class DropsComparator(ChartReader):
    """Reads >60 as 60."""

    def exact(self, quantity: Json) -> float:
        return float(quantity["value"])


class AssumesNegative(ChartReader):
    """Takes a result that it can't read as negative."""

    def result_of(self, observation: Json) -> str:
        return super().result_of(observation) or "negative"


class FirstOfTwo(ChartReader):
    """Takes the first of two results that disagree."""

    def agreed(self, results: list[Json], name: str) -> Json:
        return results[0]


class RetractedNotes(ChartReader):
    """Checks the status of results, but not of notes."""

    def is_valid(self, resource: Json) -> bool:
        return resource["resourceType"] == "DocumentReference" or super().is_valid(resource)


class IgnoresMerge(ChartReader):
    """Stays on a patient record that was merged away."""

    async def identify(self) -> None:
        self.person = await self.fhir.read(self.patient)


class CountryCode(ChartReader):
    """Keeps the country code in a phone number."""

    def phone(self, written: str) -> str:
        return "".join(filter(str.isdigit, written))


class SharedState(ChartReader):
    """Keeps the results that it has looked up from one patient to the next."""

    async def latest(self, source: Source) -> Json:
        kept: dict[str, Json] = vars(self.fhir).setdefault("latest", {})
        if source.code not in kept:
            kept[source.code] = await super().latest(source)
        return kept[source.code]
