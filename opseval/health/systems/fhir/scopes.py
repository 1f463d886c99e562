"""SMART system scopes, in both syntaxes: `system/Patient.read` and `system/Patient.rs`."""

import re
from functools import lru_cache

from opseval.health.formats.fhir import definitions

EVERYTHING = "system/*.cruds"
SCOPE = re.compile(r"system/(\*|[A-Za-z]+)\.(read|write|\*|(?=.)c?r?u?d?s?)")
V1_LETTERS = {"read": "rs", "write": "cud", "*": "cruds"}


def is_valid(scope: str) -> bool:
    parts = SCOPE.fullmatch(scope)
    return parts is not None and (parts[1] == "*" or parts[1] in definitions.resource_types())


@lru_cache(maxsize=256)
def allows(scopes: tuple[str, ...], resource_type: str, letter: str) -> bool:
    """Whether the scopes allow an action on this type. `letter` is one of `cruds`."""
    return any(
        parts[1] in ("*", resource_type) and letter in V1_LETTERS.get(parts[2], parts[2])
        for parts in map(SCOPE.fullmatch, scopes)
        if parts
    )
