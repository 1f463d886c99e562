from opseval.faults.effects.base import DataEffect
from opseval.formats.fhir.resources import Json


class MissingUnit(DataEffect):
    """An Observation's quantity loses its unit, which is left only in a free-text note."""

    def transform(self, resource: Json) -> list[Json]:
        quantity = resource.get("valueQuantity", {}) if resource["resourceType"] == "Observation" else {}
        unit = quantity.get("unit") or quantity.get("code")
        if not unit or "value" not in quantity:
            return [resource]
        bare = {key: quantity[key] for key in ("value", "comparator") if key in quantity}
        note = {"text": f"Reported as {quantity.get('comparator', '')}{quantity['value']} {unit}"}
        return [resource | {"valueQuantity": bare, "note": [*resource.get("note", ()), note]}]
