from opseval.faults.effects.base import DataEffect
from opseval.formats.fhir import names
from opseval.formats.fhir.resources import Json


class TextOnlyCode(DataEffect):
    """A Condition loses its codings. Its text becomes the ICD-10-CM description, which a look-up finds."""

    def transform(self, resource: Json) -> list[Json]:
        if resource["resourceType"] != "Condition" or "coding" not in resource.get("code", {}):
            return [resource]
        codings = sorted(resource["code"]["coding"], key=lambda coding: coding.get("system") != names.ICD10CM)
        text = codings[0].get("display") or resource["code"].get("text")
        return [resource | {"code": {"text": text}} if text else resource]
