"""The server's CapabilityStatement."""

from functools import cache

from opseval import __version__
from opseval.health.formats.fhir import definitions, names
from opseval.health.formats.fhir.patches import JSON_PATCH
from opseval.health.formats.fhir.resources import MEDIA_TYPE, Json, concept

INTERACTIONS = ("read", "vread", "update", "patch", "delete", "history-instance", "create", "search-type")
DEFINITIONS = "http://hl7.org/fhir/OperationDefinition"
OAUTH_URIS = "http://fhir-registry.smarthealthit.org/StructureDefinition/oauth-uris"


def security(token_url: str) -> Json:
    return {
        "extension": [{"url": OAUTH_URIS, "extension": [{"url": "token", "valueUri": token_url}]}],
        "service": [concept(f"{names.HL7}/restful-security-service", "SMART-on-FHIR")],
    }


def statement(base_url: str, token_url: str, date: str) -> Json:
    return {
        "resourceType": "CapabilityStatement",
        "status": "active",
        "date": date,
        "kind": "instance",
        "software": {"name": "opseval", "version": __version__},
        "implementation": {"description": "A synthetic chart", "url": base_url},
        "fhirVersion": "4.0.1",
        "format": ["json", MEDIA_TYPE],
        "patchFormat": [JSON_PATCH, MEDIA_TYPE],
        "rest": [
            {
                "mode": "server",
                "security": security(token_url),
                "interaction": [{"code": "transaction"}, {"code": "batch"}],
                "resource": _resources(),
            }
        ],
    }


@cache
def _resources() -> list[Json]:
    return [
        {
            "type": resource_type,
            "interaction": [{"code": code} for code in INTERACTIONS],
            "operation": _operations(resource_type),
            "versioning": "versioned-update",
            "readHistory": True,
            "updateCreate": True,
            "conditionalCreate": True,
            "conditionalRead": "full-support",
            "conditionalUpdate": True,
            "conditionalDelete": "single",
            "searchParam": [
                {"name": name, "type": parameter.type}
                for name, parameter in sorted(definitions.search_parameters(resource_type).items())
            ],
        }
        for resource_type in sorted(definitions.resource_types())
    ]


def _operations(resource_type: str) -> list[Json]:
    operations = [{"name": "validate", "definition": f"{DEFINITIONS}/Resource-validate"}]
    if resource_type == "Patient":
        operations.append({"name": "everything", "definition": f"{DEFINITIONS}/Patient-everything"})
    return operations
