"""Reads an order, and the evidence for it, out of the chart."""

import math
import re
from dataclasses import asdict, dataclass
from typing import TypeVar

from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.patients import details_of
from opseval.health.formats.fhir.resources import Json, code_in, identifier_in, survivor_of
from opseval.health.reference.client import Stop
from opseval.health.systems.fhir.reference import Fhir, Rows

WEIGHT = "29463-7"
TB = "71773-6"
HEPATITIS_B = "5195-3"
PROGRESS_NOTE = "11506-3"
METHOTREXATE = "6851"
PHYSICAL_THERAPY = "91251008"
MEASUREMENTS = {"bmi": "39156-5", "ahi": "69990-0"}
KG_PER_UNIT = {"kg": 1, "g": 0.001, "lb": 0.45359237, "[lb_av]": 0.45359237}
RESULTS = {"260385009": "negative", "10828004": "positive"}

Found = TypeVar("Found")


@dataclass(frozen=True)
class MemberQuery:
    """Who asks which payer about whom."""

    payer_id: str
    payer_name: str
    payer_phone: str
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
        self._searches: dict[tuple[str, ...], Rows] = {}

    async def identify(self) -> None:
        """Reads the Patient, and moves on to the surviving record of one who was merged."""
        self.person = await self.fhir.read(self.patient)
        if survivor := survivor_of(self.person):
            self.person = await self.fhir.read(survivor)
            self.patient = survivor

    async def order(self) -> Order:
        await self.identify()
        order = await self.fhir.follow(self.task, self.task["focus"])
        if order["resourceType"] == "ServiceRequest":
            period = order["occurrencePeriod"]
            ordered = order["code"]
        else:
            period = order["dosageInstruction"][0]["timing"]["repeat"]["boundsPeriod"]
            ordered = await self.drug(order)
        service_code = need(
            code_in(ordered, names.HCPCS) or code_in(ordered, names.ICD10PCS), "code on the order"
        )
        member = await self.member(await self.coverage())
        return Order(
            **asdict(member),
            service_code=service_code,
            start_date=period["start"],
            end_date=period["end"],
            resource=order,
        )

    async def member(self, coverage: Json) -> MemberQuery:
        payer = await self.fhir.follow(coverage, coverage["payor"][0])
        person = details_of(self.person)
        return MemberQuery(
            payer_id=need(identifier_in(payer, names.PAYER_ID), "payer ID"),
            payer_name=payer["name"],
            payer_phone=payer["telecom"][0]["value"],
            member_id=coverage["subscriberId"],
            **{name: person[name] for name in ("last_name", "first_name", "birth_date", "gender")},
            **await self.requester(),
        )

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
        if "quantityQuantity" in order.resource:
            return int(order.resource["quantityQuantity"]["value"])
        dosage = order.resource["dosageInstruction"][0]
        dose_mg: float = dosage["doseAndRate"][0]["doseQuantity"]["value"] * await self.weight_kg()
        return math.ceil(round(dose_mg, 6) / 100) * 10 * int(dosage["timing"]["repeat"]["count"])

    async def answer(self, question: str) -> str | float:
        """Returns the chart's answer to one of the payer's clinical questions."""
        match question:
            case "bmi" | "ahi":
                return self.exact((await self.latest(MEASUREMENTS[question], question))["valueQuantity"])
            case "ahi_date":
                return str((await self.latest(MEASUREMENTS["ahi"], "ahi"))["effectiveDateTime"][:10])
            case "therapy_start" | "therapy_end":
                period = (await self.physical_therapy())["performedPeriod"]
                return str(period[question.removeprefix("therapy_")])
            case "weight_kg":
                return await self.weight_kg()
            case "methotrexate_taken":
                return "yes" if await self.methotrexate() else "no"
            case "methotrexate_start" | "methotrexate_end":
                period = need(await self.methotrexate(), "methotrexate history")["effectivePeriod"]
                return str(period[question.removeprefix("methotrexate_")][:10])
            case "methotrexate_contraindicated":
                allergies = await self.find("AllergyIntolerance")
                if any(code_in(each["code"], names.RXNORM) == METHOTREXATE for each in allergies):
                    return "yes"
                need(None if allergies.withheld else allergies, "whole list of allergies")
                return "no"
            case "tb_result":
                return await self.screening(TB, "tuberculosis screening")
            case "tb_date":
                return str((await self.latest(TB, "tuberculosis screening"))["effectiveDateTime"][:10])
            case "hepatitis_b_result":
                return await self.screening(HEPATITIS_B, "hepatitis B screening")
        raise Stop("data", f"The payer asks {question}, which this agent can't answer.")

    async def physical_therapy(self) -> Json:
        done = (each for each in await self.find("Procedure") if each["status"] == "completed")
        courses = (each for each in done if code_in(each["code"], names.SNOMED) == PHYSICAL_THERAPY)
        return need(next(courses, None), "physical therapy")

    async def weight_kg(self) -> float:
        weight = await self.latest(WEIGHT, "weight")
        factor = need(KG_PER_UNIT.get(self.unit(weight) or ""), "unit for the weight")
        return round(self.exact(weight["valueQuantity"]) * factor, 1)

    def exact(self, quantity: Json) -> float:
        """Returns a quantity's value. Stops at one that is only a bound, such as >60."""
        return float(need(None if "comparator" in quantity else quantity["value"], "exact value"))

    def unit(self, observation: Json) -> str | None:
        quantity = observation["valueQuantity"]
        notes = " ".join(note["text"] for note in observation.get("note", ()))
        noted = re.search(rf"{re.escape(str(quantity['value']))} (\S+)", notes)
        return quantity.get("code") or quantity.get("unit") or (noted[1] if noted else None)

    async def screening(self, loinc: str, name: str) -> str:
        return need(self.result_of(await self.latest(loinc, name)), f"readable {name}")

    def result_of(self, observation: Json) -> str | None:
        return RESULTS.get(code_in(observation.get("valueCodeableConcept", {}), names.SNOMED) or "")

    async def methotrexate(self) -> Json | None:
        history = await self.find("MedicationStatement")
        for statement in history:
            if code_in(await self.drug(statement), names.RXNORM) == METHOTREXATE:
                return statement
        need(None if history.withheld else history, "whole medication history")
        return None

    async def latest(self, loinc: str, name: str) -> Json:
        """Returns the newest Observation with this code. `name` is for the reason of a Stop."""
        results = await self.coded("Observation", "code", loinc)
        newest = need(max((each["effectiveDateTime"] for each in results), default=None), f"valid {name}")
        return self.agreed([each for each in results if each["effectiveDateTime"] == newest], name)

    def agreed(self, results: list[Json], name: str) -> Json:
        """Returns the first of some results of one time. Stops if they disagree."""
        return need(results[0] if len(set(map(self.result_of, results))) == 1 else None, f"undisputed {name}")

    async def documents(self) -> dict[str, bytes]:
        """Returns what a payer may have, by file name: the latest progress note."""
        notes = await self.coded("DocumentReference", "type", PROGRESS_NOTE)
        note = need(max(notes, key=lambda each: each["date"], default=None), "progress note")
        return {"progress-note.txt": await self.fhir.content(note)}

    async def coded(self, resource_type: str, element: str, loinc: str) -> list[Json]:
        """Returns the resources with this code, checked again here since a server may drop a filter."""
        found = await self.find(resource_type, **{element: f"{names.LOINC}|{loinc}"})
        return [each for each in found if code_in(each.get(element, {}), names.LOINC) == loinc]

    async def find(self, resource_type: str, **filters: str) -> Rows:
        """Returns the patient's valid resources of a type. Each search is made once."""
        key = (resource_type, *filters.values())
        if key not in self._searches:
            found = await self.fhir.search(resource_type, patient=self.patient, **filters)
            found[:] = filter(self.is_valid, found)
            self._searches[key] = found
        return self._searches[key]

    def is_valid(self, resource: Json) -> bool:
        return resource.get("status") != "entered-in-error"


def need(value: Found | None, what: str) -> Found:
    """Returns the value, or stops because the chart lacks it."""
    if value is None:
        raise Stop("data", f"The chart has no {what}.")
    return value
