"""Applies a PATCH's body to a resource: a JSON Patch (RFC 6902), or a FHIRPath Patch."""

import copy
from collections.abc import Collection
from typing import Any

import jsonpatch
from jsonpointer import JsonPointerException
from pydantic_core import to_json

from opseval.core.base64_text import decode, encode
from opseval.core.http import parse_json
from opseval.health.formats.fhir import path_patches
from opseval.health.formats.fhir.outcome import SearchBudget, refusal
from opseval.health.formats.fhir.resources import Json

JSON_PATCH = "application/json-patch+json"
MAX_OPERATIONS = 100
BYTES_PER_EFFORT = 20
FORMS = f"A patch is a JSON Patch, sent as {JSON_PATCH}, or a FHIRPath Patch, which is a Parameters resource."


def patched(resource: Json, patch: Any, effort: SearchBudget) -> Json:
    """Returns a copy of the resource with the patch applied. Raises a FhirError if it can't be."""
    operations = _operations(patch)
    if operations is None:
        raise refusal(400, "invalid", FORMS)
    if len(operations) > MAX_OPERATIONS:
        raise refusal(413, "too-costly", f"A patch may have at most {MAX_OPERATIONS} operations.")
    apply = _apply_json_operation if isinstance(patch, list) else path_patches.apply
    result = copy.deepcopy(resource)
    for index, operation in enumerate(operations):
        result = apply(result, operation, f"Operation {index} of the patch", effort)
    if not isinstance(result, dict) or any(
        result.get(key) != resource[key] for key in ("resourceType", "id")
    ):
        raise refusal(400, "invalid", "A patch can't change a resource's type or id.")
    return result


def patch_in_entry(resource: Any) -> Any:
    """Returns the patch that an entry of a Bundle carries. A JSON Patch comes inside a Binary."""
    if not isinstance(resource, dict) or resource.get("contentType") != JSON_PATCH:
        return resource if isinstance(resource, dict) else None
    try:
        return parse_json(decode(str(resource.get("data"))))
    except ValueError:
        return None


def without_elements(patch: Any, elements: Collection[str]) -> Any:
    """Returns a patch, or the Binary that carries one, without its operations on these elements."""
    if isinstance(patch, list):
        return [each for each in patch if _element_of(each) not in elements]
    if not isinstance(patch, dict):
        return patch
    if patch.get("resourceType") == "Parameters":
        operations = _operations(patch) or []
        kept = [each for each in operations if path_patches.element_of(each) not in elements]
        return patch if kept == operations else patch | {"parameter": kept}
    inside = patch_in_entry(patch)
    if isinstance(inside, list) and (rest := without_elements(inside, elements)) != inside:
        return patch | {"data": encode(to_json(rest))}
    return patch


def _operations(patch: Any) -> list[Any] | None:
    """Returns a patch's operations, or None if it is no patch."""
    if isinstance(patch, dict) and patch.get("resourceType") == "Parameters":
        patch = patch.get("parameter", [])
    return patch if isinstance(patch, list) else None


def _element_of(operation: Any) -> str | None:
    """Returns the top-level element that an operation of a JSON Patch acts on."""
    path = operation.get("path") if isinstance(operation, dict) else None
    return path.removeprefix("/").partition("/")[0] if isinstance(path, str) else None


def _apply_json_operation(resource: Any, operation: Any, place: str, effort: SearchBudget) -> Any:
    if not isinstance(operation, dict):
        raise refusal(400, "structure", f"{place} must be an object with an op and a path.")
    try:
        written = to_json(jsonpatch.apply_patch(resource, [operation], in_place=True))
        # A few `copy` operations can double the size, or the depth, again and again.
        effort.spend(len(written) // BYTES_PER_EFFORT)
        return parse_json(written)
    except jsonpatch.JsonPatchTestFailed:
        raise refusal(409, "conflict", f"{place} tests for a value that is not there.") from None
    except (jsonpatch.InvalidJsonPatch, ValueError) as error:
        raise refusal(400, "invalid", f"{place} is not valid: {str(error)[:200]}") from None
    except (jsonpatch.JsonPatchException, JsonPointerException, TypeError, LookupError):
        # The library's message may quote the whole resource.
        path = str(operation.get("path"))[:200]
        raise refusal(422, "processing", f"{place} can't be applied at {path!r}.") from None
