"""What is ordered, how many units that comes to, and the FHIR resource that orders it."""

import math
from datetime import date, timedelta
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from opseval.core.models import CommaSeparated, Frozen, spelt_as
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, concept
from opseval.health.workflows.therapies.evidence import FactField, Facts
from opseval.health.workflows.therapies.values import CodeSystem, CodeText, Line, check_code
from opseval.health.world.intake import MAX_PERIOD_DAYS, MAX_UNITS

OrderType = Literal["MedicationRequest", "ServiceRequest", "DeviceRequest"]
ROUTES = {
    "IV": concept(names.SNOMED, "47625008", "Intravenous route"),
    "SC": concept(names.SNOMED, "34206005", "Subcutaneous route"),
    "IM": concept(names.SNOMED, "78421000", "Intramuscular route"),
}


def _from_a_description(value: Any) -> Any:
    return {"description": value} if isinstance(value, str) else value


# One code that may be ordered.
class Product(Frozen):
    description: Line
    name: Line | None = None
    diagnosis: CodeText | None = None
    other_codes: dict[CodeSystem, CodeText] = Field({})


# How a drug's units follow from its doses.
class Dose(Frozen):
    mg_per_kg: float | None = Field(None, gt=0, le=1000)
    mg: float | None = Field(None, gt=0, le=100_000)
    weight: str | None = None
    weeks: Annotated[tuple[Annotated[int, Field(ge=0, le=52)], ...], CommaSeparated] = Field(min_length=1)
    vial_mg: float = Field(ge=0.001, le=100_000)
    unit_mg: float = Field(ge=0.001, le=100_000)
    route: Annotated[Literal["IV", "SC", "IM"], spelt_as(*ROUTES)] = "IV"

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.mg is None) == (self.mg_per_kg is None) or (self.weight is None) != (self.mg_per_kg is None):
            raise ValueError("give `mg`, or else `mg_per_kg` and the evidence that is the `weight`")
        if round(self.vial_mg / self.unit_mg, 6) % 1:
            raise ValueError("a vial must hold a whole number of units")
        if list(self.weeks) != sorted(set(self.weeks)):
            raise ValueError("give each week once, in order")
        return self

    @property
    def fact(self) -> str:
        return "dose_mg_per_kg" if self.weight else "dose_mg"

    def units(self, amount: float, weight_kg: float) -> int:
        """Returns the units of all doses. Each is rounded up to whole vials."""
        vials = math.ceil(round(amount * (weight_kg if self.weight else 1) / self.vial_mg, 8))
        return len(self.weeks) * vials * round(self.vial_mg / self.unit_mg)


# The order.
class Order(Frozen):
    resource: Annotated[OrderType, spelt_as(*get_args(OrderType))]
    system: CodeSystem
    codes: dict[CodeText, Annotated[Product, BeforeValidator(_from_a_description)]] = Field(min_length=1)
    chosen_by: str = Field("product", pattern=r"^[a-z][a-z0-9_]{0,39}$")
    quantity: int = Field(1, ge=1, le=MAX_UNITS)
    unit: Line = "units"
    refills: int = Field(0, ge=0, le=99)
    days: int | None = Field(None, ge=0, le=MAX_PERIOD_DAYS)
    days_per_unit: int | None = Field(None, ge=1, le=MAX_PERIOD_DAYS)
    dose: Dose | None = None

    @model_validator(mode="before")
    @classmethod
    def _keeps_its_codes(cls, given: Any) -> Any:
        """Refuses a code of the team's own that would not be the same in capitals, as payers hold it."""
        if (
            isinstance(given, dict)
            and isinstance(given.get("codes"), dict)
            and ":" in str(given.get("system"))
        ):
            for code in (each for each in map(str, given["codes"]) if each != each.upper()):
                raise ValueError(f"a payer holds codes in capitals, so the order can't have {code}")
        return given

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for code, product in self.codes.items():
            for system, each in {self.system: code, **product.other_codes}.items():
                check_code(each, system)
        if sum(each is not None for each in (self.days, self.days_per_unit, self.dose)) != 1:
            raise ValueError("say how long it lasts, by one of `days`, `days_per_unit` and `dose`")
        if self.resource != "MedicationRequest" and (self.dose or self.refills):
            raise ValueError("only a MedicationRequest has a `dose` or `refills`")
        if self.chosen_by == self.amount_fact:
            raise ValueError(f"{self.chosen_by} is the fact for the amount; give `chosen_by` another name")
        if self.dose and (self.refills or self.quantity != 1):
            raise ValueError("the units follow from its `dose`, so leave out `quantity` and `refills`")
        return self

    @property
    def codes_by_name(self) -> dict[str, str]:
        """The codes, by the names that a case chooses them by."""
        return {each.name or code: code for code, each in self.codes.items()}

    @property
    def amount_fact(self) -> str:
        """The fact that says how much is ordered."""
        return self.dose.fact if self.dose else "units"

    def fact_fields(self) -> dict[str, FactField]:
        product: Any = Literal[tuple(self.codes_by_name)]
        amount: FactField = (int, Field(self.quantity, ge=1, le=MAX_UNITS))
        if self.dose:
            amount = (float, Field(self.dose.mg_per_kg or self.dose.mg, gt=0, le=100_000))
        return {self.chosen_by: (Annotated[product, BeforeValidator(str)], ...), self.amount_fact: amount}

    def code(self, facts: Facts) -> str:
        return self.codes_by_name[facts[self.chosen_by]]

    def units(self, facts: Facts, weight_kg: float) -> int:
        amount = facts[self.amount_fact]
        return self.dose.units(amount, weight_kg) if self.dose else int(amount) * (1 + self.refills)

    def period(self, facts: Facts, today: date) -> tuple[date, date]:
        start = today + timedelta(facts["starts_in_days"])
        if self.dose:
            return start, start + timedelta(weeks=self.dose.weeks[-1])
        days = self.days_per_unit * self.units(facts, 0) if self.days_per_unit else self.days
        return start, start + timedelta(days or 0)

    def in_words(self, facts: Facts) -> str:
        """Returns how much is ordered, as a clinician writes it."""
        amount = facts[self.amount_fact]
        if self.dose:
            weeks = ", ".join(map(str, self.dose.weeks))
            return f"{amount:g} {self._dose_unit} {self.dose.route} at weeks {weeks}"
        return f"{amount} {self.unit}" + (f" with {self.refills} refills" if self.refills else "")

    def elements(self, facts: Facts, today: date) -> Json:
        """Returns the elements of its resource that say what is ordered, how much, and when."""
        code = self.code(facts)
        product = self.codes[code]
        ordered = concept(self.system, code, product.description)
        ordered["coding"] += (
            {"system": system, "code": each} for system, each in product.other_codes.items()
        )
        period = dict(zip(("start", "end"), map(str, self.period(facts, today)), strict=True))
        amount = facts[self.amount_fact]
        quantity = {"value": amount, "unit": self.unit}
        if self.resource == "ServiceRequest":
            return {"code": ordered, "quantityQuantity": quantity, "occurrencePeriod": period}
        if self.resource == "DeviceRequest":
            parameter = {"code": {"text": "Quantity"}, "valueQuantity": quantity}
            return {"codeCodeableConcept": ordered, "parameter": [parameter], "occurrencePeriod": period}

        dosage: Json = {"text": self.in_words(facts), "timing": {"repeat": {"boundsPeriod": period}}}
        elements = {"medicationCodeableConcept": ordered, "dosageInstruction": [dosage]}
        if self.dose is None:
            dispensed = {
                "validityPeriod": period,
                "numberOfRepeatsAllowed": self.refills,
                "quantity": quantity,
            }
            return elements | {"dispenseRequest": dispensed}
        dose = {"value": amount, "unit": self._dose_unit, "system": names.UCUM, "code": self._dose_unit}
        dosage["timing"]["repeat"]["count"] = len(self.dose.weeks)
        dosage |= {"route": ROUTES[self.dose.route], "doseAndRate": [{"doseQuantity": dose}]}
        return elements

    @property
    def _dose_unit(self) -> str:
        return "mg/kg" if self.dose and self.dose.weight else "mg"
