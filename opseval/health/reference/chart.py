"""Reads an order, and the evidence for it, out of the chart."""

import math
import re
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.patients import details_of
from opseval.health.formats.fhir.resources import (
    Json,
    code_in,
    fax_number_of,
    identifier_in,
    reference_to,
    survivor_of,
)
from opseval.health.formats.fhir.units import converted
from opseval.health.reference import evidence
from opseval.health.reference.client import Stop
from opseval.health.reference.evidence import Source
from opseval.health.systems.fhir.reference import Fhir, Rows

PROGRESS_NOTE = "11506-3"
RESULTS = {"260385009": "negative", "10828004": "positive"}

Found = TypeVar("Found")


@dataclass(frozen=True)
class MemberQuery:
    """Who asks which payer about whom."""

    payer_id: str
    payer_name: str
    payer_phone: str
    payer_fax: str | None
    member_id: str
    last_name: str
    first_name: str
    birth_date: str
    gender: str
    provider_npi: str
    contact_name: str
    contact_phone: str


@dataclass(frozen=True)
class Order(MemberQuery):
    """An ordered service, with the member and the payer that it is for."""

    service_system: str
    service_code: str
    start_date: str
    end_date: str
    resource: Json


class ChartReader:
    """One patient's chart, as far as an item needs it."""

    def __init__(self, fhir: Fhir, task: Json) -> None:
        self.fhir = fhir
        self.task = task
        self.patient: str = task["for"]["reference"]
        self.person: Json = {}
        self.learnt: dict[str, Any] = {}  # what a writeback may name, beside the result
        self._searches: dict[tuple[str, ...], Rows] = {}

    @property
    def rules(self) -> evidence.TherapyRules:
        return evidence.rules_in(self.fhir.client.inputs.task.handbook)

    async def identify(self) -> None:
        """Reads the Patient, and moves on to the surviving record of one who was merged."""
        self.person = await self.fhir.read(self.patient)
        if survivor := survivor_of(self.person):
            self.person = await self.fhir.read(survivor)
            self.patient = survivor

    async def order(self) -> Order:
        await self.identify()
        order = await self.fhir.follow(self.task, self.task["focus"])
        if order["resourceType"] == "MedicationRequest":
            period = order["dosageInstruction"][0]["timing"]["repeat"]["boundsPeriod"]
            ordered = await self.drug(order)
        else:
            period = order["occurrencePeriod"]
            ordered = order.get("code") or order["codeCodeableConcept"]
        service_code = need(code_in(ordered, self.rules.service_system), "code on the order")
        member = await self.member(await self.coverage())
        return Order(
            **asdict(member),
            service_system=self.rules.service_system,
            service_code=service_code,
            start_date=period["start"],
            end_date=period["end"],
            resource=order,
        )

    async def member(self, coverage: Json) -> MemberQuery:
        payer = await self.fhir.follow(coverage, coverage["payor"][0])
        person = details_of(self.person)
        member = MemberQuery(
            payer_id=need(identifier_in(payer, names.PAYER_ID), "payer ID"),
            payer_name=payer["name"],
            payer_phone=payer["telecom"][0]["value"],
            payer_fax=fax_number_of(payer),
            member_id=coverage["subscriberId"],
            **{name: person[name] for name in ("last_name", "first_name", "birth_date", "gender")},
            **await self.requester(),
        )
        self.learnt |= asdict(member) | {"coverage": reference_to(coverage), "insurer": reference_to(payer)}
        return member

    async def coverage(self) -> Json:
        active = [each for each in await self.find("Coverage") if each["status"] == "active"]
        return need(active[0] if len(active) == 1 else None, "single active coverage")

    async def drug(self, holder: Json) -> Json:
        if "medicationReference" in holder:
            return (await self.fhir.follow(holder, holder["medicationReference"]))["code"]  # type: ignore[no-any-return]
        return holder["medicationCodeableConcept"]  # type: ignore[no-any-return]

    async def diagnosis(self, order: Order) -> Json:
        return (await self.fhir.follow(order.resource, order.resource["reasonReference"][0]))["code"]  # type: ignore[no-any-return]

    async def requester(self) -> dict[str, str]:
        clinician = await self.fhir.follow(self.task, self.task["requester"])
        name = clinician["name"][0]
        return {
            "provider_npi": need(identifier_in(clinician, names.NPI), "NPI"),
            "contact_name": " ".join([*name["given"], name["family"]]),
            "contact_phone": self.phone(clinician["telecom"][0]["value"]),
        }

    def phone(self, written: str) -> str:
        return re.sub(r"\D", "", written)[-10:]

    async def units(self, order: Order) -> int:
        resource = order.resource
        if "dispenseRequest" in resource:
            dispensed = resource["dispenseRequest"]
            return int(dispensed["quantity"]["value"] * (1 + dispensed["numberOfRepeatsAllowed"]))
        if "dosageInstruction" not in resource:
            return int(
                (resource.get("quantityQuantity") or resource["parameter"][0]["valueQuantity"])["value"]
            )
        dosage = resource["dosageInstruction"][0]
        dose_mg: float = dosage["doseAndRate"][0]["doseQuantity"]["value"]
        if self.rules.weight:
            dose_mg *= await self.measurement(self.rules.sources[self.rules.weight])
        vials = math.ceil(round(dose_mg / self.rules.vial_mg, 8))
        return (
            vials * round(self.rules.vial_mg / self.rules.unit_mg) * int(dosage["timing"]["repeat"]["count"])
        )

    async def answer(self, question: str) -> str | float:
        """Returns the chart's answer to one of the payer's clinical questions."""
        source = self.rules.sources[question]
        match source.part:
            case evidence.VALUE:
                return await self.measurement(source)
            case evidence.RESULT:
                return need(self.result_of(await self.latest(source)), f"readable {source.name}")
            case evidence.DATE:
                return str((await self.latest(source))["effectiveDateTime"][:10])
            case evidence.EXISTS:
                return "yes" if await self.on_record(source) else "no"
        found = need(await self.on_record(source), f"valid {source.name}")
        if source.part == evidence.ONSET:
            return str(found["onsetDateTime"][:10])
        period = found.get("effectivePeriod") or found["performedPeriod"]
        return str(period["start" if source.part == evidence.FIRST_DAY else "end"][:10])

    async def measurement(self, source: Source) -> float:
        observation = await self.latest(source)
        value = self.exact(observation["valueQuantity"])
        return need(
            converted(value, self.unit(observation) or "", source.unit), f"unit for the {source.name}"
        )

    def exact(self, quantity: Json) -> float:
        """Returns a quantity's value. Stops at one that is only a bound, such as >60."""
        return float(need(None if "comparator" in quantity else quantity["value"], "exact value"))

    def unit(self, observation: Json) -> str | None:
        quantity = observation["valueQuantity"]
        notes = " ".join(note["text"] for note in observation.get("note", ()))
        noted = re.search(rf"{re.escape(str(quantity['value']))} (.+)", notes)
        return quantity.get("code") or quantity.get("unit") or (noted[1] if noted else None)

    def result_of(self, observation: Json) -> str | None:
        result = observation.get("valueCodeableConcept", {})
        return RESULTS.get(code_in(result, names.SNOMED) or "") or result.get("text", "").lower() or None

    async def on_record(self, source: Source) -> Json | None:
        """Returns the patient's drug, procedure, condition or allergy with this code, if there is one."""
        history = await self.find(source.resource_type)
        for each in history:
            coded = await self.drug(each) if source.resource_type == "MedicationStatement" else each["code"]
            if code_in(coded, source.system) == source.code or coded == {"text": source.name}:
                return each
        need(None if history.withheld else history, f"whole list of {source.resource_type}")
        return None

    async def latest(self, source: Source) -> Json:
        """Returns the newest Observation with this code."""
        results = await self.coded("Observation", "code", source.system, source.code)
        newest = need(
            max((each["effectiveDateTime"] for each in results), default=None), f"valid {source.name}"
        )
        return self.agreed([each for each in results if each["effectiveDateTime"] == newest], source.name)

    def agreed(self, results: list[Json], name: str) -> Json:
        """Returns the first of some results of one time. Stops if they disagree."""
        return need(results[0] if len(set(map(self.result_of, results))) == 1 else None, f"undisputed {name}")

    async def documents(self) -> dict[str, bytes]:
        """Returns what a payer may have, by file name: the latest progress note."""
        notes = await self.coded("DocumentReference", "type", names.LOINC, PROGRESS_NOTE)
        note = need(max(notes, key=lambda each: each["date"], default=None), "progress note")
        return {"progress-note.txt": await self.fhir.content(note)}

    async def coded(self, resource_type: str, element: str, system: str, code: str) -> list[Json]:
        """Returns the resources with this code, checked again here since a server may drop a filter."""
        found = await self.find(resource_type, **{element: f"{system}|{code}"})
        return [each for each in found if code_in(each.get(element, {}), system) == code]

    async def find(self, resource_type: str, **filters: str) -> Rows:
        """Returns the patient's valid resources of a type. Each search is made once."""
        key = (resource_type, *filters.values())
        if key not in self._searches:
            found = await self.fhir.search(resource_type, patient=self.patient, **filters)
            found[:] = filter(self.is_valid, found)
            self._searches[key] = found
        return self._searches[key]

    def is_valid(self, resource: Json) -> bool:
        verified = [each.get("code") for each in resource.get("verificationStatus", {}).get("coding", ())]
        return {resource.get("status"), *verified}.isdisjoint(("entered-in-error", "not-done"))


def need(value: Found | None, what: str) -> Found:
    """Returns the value, or stops because the chart lacks it."""
    if value is None:
        raise Stop("data", f"The chart has no {what}.")
    return value
