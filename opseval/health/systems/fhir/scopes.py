"""SMART system scopes: `system/Patient.read`, `system/Patient.rs` and `system/Observation.rs?category=x`."""

import re
from collections.abc import Callable
from functools import lru_cache

from opseval.core.http import Parameters, parse_parameters
from opseval.health.formats.fhir import definitions
from opseval.health.formats.fhir.outcome import FhirError
from opseval.health.formats.fhir.resources import Json
from opseval.health.formats.fhir.search import Search

EVERYTHING = "system/*.cruds"
SCOPE = re.compile(r"system/(\*|[A-Za-z]+)\.(read|write|\*|(?=[cruds])c?r?u?d?s?)(?:\?(.+))?")
V1_LETTERS = {"read": "rs", "write": "cud", "*": "cruds"}


def is_valid(scope: str, search: Search) -> bool:
    """Whether a scope can be granted. One whose parameters can't be searched by would limit nothing."""
    parts = SCOPE.fullmatch(scope)
    if parts is None or not (parts[1] == "*" or parts[1] in definitions.resource_types()):
        return False
    if parts[3] is None:
        return True
    criteria = parse_parameters(parts[3])
    # Of every type's parameters, such as `_tag`, Basic has few more.
    resource_type = "Basic" if parts[1] == "*" else parts[1]
    return (
        bool(criteria) and all(text for _, text in criteria) and bool(_test(resource_type, criteria, search))
    )


@lru_cache(maxsize=256)
def grants(scopes: tuple[str, ...], resource_type: str, letters: str) -> tuple[Parameters, ...]:
    """Returns the criteria of each scope that allows one of these actions, which are among `cruds`."""
    return tuple(
        parse_parameters(parts[3] or "")
        for parts in map(SCOPE.fullmatch, scopes)
        if parts
        and parts[1] in ("*", resource_type)
        and set(letters) & set(V1_LETTERS.get(parts[2], parts[2]))
    )


def covers(granted: tuple[Parameters, ...], resource: Json, search: Search) -> bool:
    """Whether a resource meets all the criteria of any one grant."""
    tests = (_test(resource["resourceType"], criteria, search) for criteria in granted)
    return any(test and test(resource) for test in tests)


def _test(resource_type: str, criteria: Parameters, search: Search) -> Callable[[Json], bool] | None:
    try:
        filters = [search.filter(resource_type, name, text) for name, text in criteria]
    except FhirError as error:
        if error.status == 413:
            raise
        return None
    return lambda resource: all(each(resource) for each in filters)
