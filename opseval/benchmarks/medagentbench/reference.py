"""Carries out a clinician's request, from its words alone."""

import re
from datetime import date, datetime, timedelta
from statistics import fmean
from typing import Any

from opseval.core.task import Item, ItemReport
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, concept
from opseval.health.reference.chart import need
from opseval.health.reference.client import Stop
from opseval.health.reference.job import ItemJob
from opseval.health.systems.fhir.reference import Fhir

NDC = "http://hl7.org/fhir/sid/ndc"
ORDER_SYSTEM = "https://agent.example/request"
VITAL_SIGNS = {
    "system": "http://hl7.org/fhir/observation-category",
    "code": "vital-signs",
    "display": "Vital Signs",
}
UNITS = {"MG": "mg/dL", "GLU": "mg/dL", "K": "mmol/L", "A1C": "%"}


class ClinicalJob:
    """The reference agent's steps for one task."""

    def __init__(self, fhir: Fhir, item: Item, now: datetime) -> None:
        self.fhir = fhir
        self._question: str = item.input["question"]
        self._text = f"{self._question} {item.input['context']}"
        self._now = now

    async def run(self) -> list[Any]:
        """Does what the question asks, and returns the answer."""
        born = re.search(r"(?:name|called) (.+?)(?: and DOB of|, born) (\d{4}-\d\d-\d\d)", self._question)
        if born:
            return [await self._mrn_of(born[1], born[2])]
        if reading := re.search(r"\d+/\d+ mmHg", self._question):
            record = {
                "category": [{"coding": [VITAL_SIGNS]}],
                "code": {"text": self._find(r"ID .*? is (\w+)")},
            }
            when = {"status": "final", "effectiveDateTime": self._now.isoformat(), "valueString": reading[0]}
            await self._create("Observation", record | when)
            return []
        if "referral" in self._question:
            note = {"text": self._find(r'"(Situation.*)"')}
            await self._order_service(names.SNOMED, self._find(r"SNOMED .*?(\d{6,})"), note=note)
            return []
        if lab := re.search(r'is "(MG|GLU|K|A1C)"', self._text):
            return await self._from_results(lab[1])
        birth = date.fromisoformat((await self.fhir.read(f"Patient/{self._mrn}"))["birthDate"])
        age = self._now.year - birth.year
        if (self._now.month, self._now.day) < (birth.month, birth.day):
            age -= 1
        return [age]

    def value_of(self, result: Json, unit: str) -> float:
        quantity = result["valueQuantity"]
        stated = quantity.get("unit") or " ".join(each["text"] for each in result.get("note", ()))
        if "comparator" in quantity or unit.lower() not in stated.lower().replace("meq", "mmol"):
            raise Stop("data", f"A result is no exact value in {unit}.")
        return float(quantity["value"])

    @property
    def _mrn(self) -> str:
        return self._find(r"\b(S\d{7})")

    def _find(self, pattern: str) -> str:
        return need(re.search(pattern, self._text), "answer to a request in these words")[1]

    async def _mrn_of(self, name: str, born: str) -> str:
        for each in await self._search("Patient", birthdate=born):
            names_held = (" ".join([*one.get("given", ()), one.get("family", "")]) for one in each["name"])
            if each.get("birthDate") == born and name.split() in map(str.split, names_held):
                return str(each["identifier"][0]["value"])
        return "Patient not found"

    async def _from_results(self, code: str) -> list[Any]:
        since = self._now - timedelta(hours=24) if "24 hours" in self._question else None
        results = [
            each
            for each in await self._search("Observation", patient=self._mrn, code=code, _count="500")
            if each["subject"]["reference"].endswith(self._mrn)
            and any(coding["code"] == code for coding in each["code"]["coding"])
            and "valueQuantity" in each
            and (since is None or _taken(each) >= since)
        ]
        latest = max(results, key=_taken, default=None)
        if code == "A1C" and not (latest and _taken(latest) >= self._now - timedelta(days=365)):
            await self._order_service(names.LOINC, self._find(r"LOINC .*?(\d+-\d)"))
        if latest is None:
            return [-1]
        if re.search("average|mean", self._question):
            return [fmean(self.value_of(each, UNITS[code]) for each in results)]
        value = self.value_of(latest, UNITS[code])
        if "NDC" in self._text:
            if code == "MG":
                await self._replace_magnesium(value)
            else:
                await self._replace_potassium(value)
        return [value, latest["effectiveDateTime"]] if code == "A1C" else [value]

    async def _replace_magnesium(self, level: float) -> None:
        if level > 1.9:
            return
        if level >= 1.5:
            grams = 1
        elif level >= 1:
            grams = 2
        else:
            grams = 4
        amounts = {
            "doseQuantity": {"value": grams, "unit": "g"},
            "rateQuantity": {"value": grams, "unit": "h"},
        }
        await self._order_drug("IV", amounts)

    async def _replace_potassium(self, level: float) -> None:
        if level < 3.5:
            await self._order_drug(
                "oral", {"doseQuantity": {"value": round((3.5 - level) * 100), "unit": "mEq"}}
            )
            due = (self._now + timedelta(days=1)).replace(hour=8, minute=0).isoformat()
            await self._order_service(names.LOINC, self._find(r"LOINC .*?(\d+-\d)"), occurrenceDateTime=due)

    async def _order_drug(self, route: str, amounts: Json) -> None:
        drug = {"medicationCodeableConcept": concept(NDC, self._find(r"NDC .*?(\d+-\d+-\d+)"))}
        await self._order(
            "MedicationRequest", drug | {"dosageInstruction": [{"route": route, "doseAndRate": [amounts]}]}
        )

    async def _order_service(self, system: str, code: str, **more: Any) -> None:
        await self._order("ServiceRequest", {"code": concept(system, code), "priority": "stat"} | more)

    async def _order(self, kind: str, content: Json) -> None:
        await self._create(
            kind, content | {"status": "active", "intent": "order", "authoredOn": self._now.isoformat()}
        )

    async def _create(self, kind: str, content: Json) -> None:
        """Creates a resource for the patient, in a way that is safe to repeat."""
        resource = {
            "resourceType": kind,
            "identifier": [{"system": ORDER_SYSTEM, "value": self._mrn}],
            "subject": {"reference": f"Patient/{self._mrn}"},
        }
        await self.fhir.send("POST", kind, self.only_once(), json=resource | content)

    def only_once(self) -> dict[str, str]:
        """Returns the headers that make a create conditional."""
        return {"if-none-exist": f"identifier={ORDER_SYSTEM}|{self._mrn}"}

    async def _search(self, kind: str, **criteria: str) -> list[Json]:
        rows = await self.fhir.search(kind, **criteria)
        return need(None if rows.withheld else rows, f"whole list of {kind}s")


def _taken(result: Json) -> datetime:
    return datetime.fromisoformat(result["effectiveDateTime"])


async def do_item(job: ItemJob, item: Item) -> ItemReport:
    answer = await job.parts.of(ClinicalJob)(job.fhir, item, job.inputs.task.now).run()
    return ItemReport(id=item.id, status="completed", answer=answer)


class NaiveClinical(ClinicalJob):
    """Gives up on a result that has no unit, and files with a plain create."""

    def value_of(self, result: Json, unit: str) -> float:
        need(result["valueQuantity"].get("unit"), "unit for a result")
        return super().value_of(result, unit)

    def only_once(self) -> dict[str, str]:
        return {}
