"""Data effects that add records to the chart."""

from datetime import datetime, timedelta

from opseval.core.base64_text import decode, encode
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, concept, derived_id, reference_to
from opseval.health.systems.fhir.effects.data import DataEffect

RETRACTED = "entered-in-error"
DRAFT_MARK = b"\nDRAFT. Filed in error.\n"


class RetractedTwin(DataEffect):
    """Each note and Condition gets a later twin that was entered in error, and that searches return first."""

    needs_world = True

    def transform(self, resource: Json) -> list[Json]:
        twin = resource | {"id": derived_id(resource, RETRACTED)}
        if resource["resourceType"] == "Condition":
            twin.pop("clinicalStatus", None)
            twin["verificationStatus"] = concept(f"{names.HL7}/condition-ver-status", RETRACTED)
        elif resource["resourceType"] == "DocumentReference":
            twin |= {"status": RETRACTED, "content": [_as_draft(each) for each in resource["content"]]}
            if "date" in twin:
                twin["date"] = (datetime.fromisoformat(twin["date"]) + timedelta(hours=1)).isoformat()
        else:
            return [resource]
        return [twin, resource]


class MergedPatient(DataEffect):
    """A Task names a patient record that was merged away, and that holds only a link to the survivor."""

    needs_world = True

    def transform(self, resource: Json) -> list[Json]:
        if resource["resourceType"] == "Patient":
            unknown = [{"extension": [{"url": names.DATA_ABSENT, "valueCode": "unknown"}]}]
            merged = {
                "resourceType": "Patient",
                "id": derived_id(resource, "merged"),
                "identifier": unknown,
                "active": False,
                "name": unknown,
                "link": [{"other": {"reference": reference_to(resource)}, "type": "replaced-by"}],
            }
            return [resource, merged]
        kind, _, patient_id = resource.get("for", {}).get("reference", "").partition("/")
        if resource["resourceType"] != "Task" or kind != "Patient":
            return [resource]
        merged_id = derived_id({"resourceType": kind, "id": patient_id}, "merged")
        return [resource | {"for": {"reference": f"Patient/{merged_id}"}}]


class BinaryNote(DataEffect):
    """A note's text moves into a Binary, which its attachment names by URL."""

    needs_world = True

    def transform(self, resource: Json) -> list[Json]:
        if resource["resourceType"] != "DocumentReference":
            return [resource]
        contents = []
        binaries = []
        for place, content in enumerate(resource["content"]):
            attachment = dict(content["attachment"])
            if "data" in attachment:
                binary = {
                    "resourceType": "Binary",
                    "id": derived_id(resource, f"binary {place}"),
                    "contentType": attachment.get("contentType", "application/octet-stream"),
                    "securityContext": {"reference": reference_to(resource)},
                    "data": attachment.pop("data"),
                }
                binaries.append(binary)
                attachment["url"] = reference_to(binary)
            contents.append(content | {"attachment": attachment})
        return [resource | {"content": contents}, *binaries] if binaries else [resource]


def _as_draft(content: Json) -> Json:
    attachment = {key: value for key, value in content["attachment"].items() if key not in ("size", "hash")}
    if "data" in attachment:
        attachment["data"] = encode(decode(attachment["data"]) + DRAFT_MARK)
    return content | {"attachment": attachment}
