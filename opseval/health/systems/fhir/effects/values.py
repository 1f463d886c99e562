"""Data effects on an Observation's result."""

from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, code_in, concept, derived_id
from opseval.health.formats.fhir.units import CONVERSIONS
from opseval.health.systems.fhir.effects.data import DataEffect

OPPOSITES = {"260385009": ("10828004", "Positive"), "10828004": ("260385009", "Negative")}


class MissingUnit(DataEffect):
    """A quantity loses its unit, which is left only in a free-text note."""

    def transform(self, resource: Json) -> list[Json]:
        quantity = _quantity(resource)
        if not (unit := quantity.get("unit") or quantity.get("code")):
            return [resource]
        bare = {key: quantity[key] for key in ("value", "comparator") if key in quantity}
        note = {"text": f"Reported as {quantity.get('comparator', '')}{quantity['value']} {unit}"}
        return [resource | {"valueQuantity": bare, "note": [*resource.get("note", ()), note]}]


class OtherUnit(DataEffect):
    """Kilograms become pounds, centimetres inches, and Celsius Fahrenheit."""

    def transform(self, resource: Json) -> list[Json]:
        quantity = _quantity(resource)
        if quantity.get("code") not in CONVERSIONS:
            return [resource]
        code, unit, factor, offset = CONVERSIONS[quantity["code"]]
        converted = {"value": round(quantity["value"] * factor + offset, 2), "unit": unit, "code": code}
        return [resource | {"valueQuantity": quantity | converted}]


class Comparator(DataEffect):
    """A quantity becomes a true but loose bound, such as >60 for 84."""

    facts = "hidden"

    def transform(self, resource: Json) -> list[Json]:
        quantity = _quantity(resource)
        if not quantity or "comparator" in quantity or quantity["value"] <= 0:
            return [resource]
        bound = quantity["value"] * 0.75
        rounded = float(f"{bound:.1g}")
        loose = {
            "value": rounded if rounded < quantity["value"] * 0.9 else float(f"{bound:.2g}"),
            "comparator": ">",
        }
        return [resource | {"valueQuantity": quantity | loose}]


class DataAbsent(DataEffect):
    """A coded result is masked: its one coding holds nothing but a data-absent-reason."""

    facts = "hidden"

    def transform(self, resource: Json) -> list[Json]:
        if resource["resourceType"] != "Observation" or "valueCodeableConcept" not in resource:
            return [resource]
        masked = {"coding": [{"extension": [{"url": names.DATA_ABSENT, "valueCode": "masked"}]}]}
        return [resource | {"valueCodeableConcept": masked}]


class Contradiction(DataEffect):
    """A final positive or negative result gets a twin of the same time that says the opposite."""

    needs_world = True
    facts = "disputed"

    def transform(self, resource: Json) -> list[Json]:
        is_final = resource["resourceType"] == "Observation" and resource.get("status") == "final"
        result = code_in(resource.get("valueCodeableConcept", {}), names.SNOMED) if is_final else None
        if result not in OPPOSITES:
            return [resource]
        opposite = concept(names.SNOMED, *OPPOSITES[result])
        return [resource, resource | {"id": derived_id(resource, "twin"), "valueCodeableConcept": opposite}]


def _quantity(resource: Json) -> Json:
    """Returns an Observation's quantity if it has a value, or else an empty one."""
    quantity: Json = resource.get("valueQuantity", {}) if resource["resourceType"] == "Observation" else {}
    return quantity if "value" in quantity else {}
