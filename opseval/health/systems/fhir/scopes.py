"""SMART system scopes: `system/Patient.read`, `system/Patient.rs` and `system/Observation.rs?category=x`."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from opseval.core.http import Parameters, parse_parameters
from opseval.health.formats.fhir import definitions
from opseval.health.formats.fhir import search as searching
from opseval.health.formats.fhir.outcome import FhirError
from opseval.health.formats.fhir.resources import Json
from opseval.health.formats.fhir.search import Scope, Search, Source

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
    if not criteria or not all(text for _, text in criteria):
        return False
    resource_types = sorted(definitions.resource_types()) if parts[1] == "*" else [parts[1]]
    return any(_test(each, criteria, search) for each in resource_types)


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


def allows(scopes: tuple[str, ...], resource: Json, letters: str, search: Search) -> bool:
    """Whether a resource meets all the criteria of any one scope that allows one of these actions."""
    granted = grants(scopes, resource["resourceType"], letters)
    tests = (_test(resource["resourceType"], criteria, search) for criteria in granted)
    return [] in granted or any(test and test(resource) for test in tests)


@dataclass(frozen=True)
class VisibleChart:
    """What a token may see of the chart. A search reads through it, so chains and includes obey scopes."""

    chart: Source
    scopes: tuple[str, ...]
    search: Search  # of the whole chart, for the scopes' own criteria
    searched_type: str | None = None  # for which a scope to read is not enough

    def has(self, resource: Json) -> bool:
        return allows(self.scopes, resource, self._letters(resource["resourceType"]), self.search)

    def get(self, reference: str) -> Json | None:
        resource = self.chart.get(reference)
        return resource if resource and allows(self.scopes, resource, "rs", self.search) else None

    def of_type(self, resource_type: str, scope: Scope = searching.EVERYTHING) -> Iterable[Json]:
        granted = grants(self.scopes, resource_type, self._letters(resource_type))
        if not granted:
            return ()
        resources = self.chart.of_type(resource_type, scope)
        return resources if [] in granted else filter(self.has, resources)

    def _letters(self, resource_type: str) -> str:
        return "s" if resource_type == self.searched_type else "rs"


def _test(resource_type: str, criteria: Parameters, search: Search) -> Callable[[Json], bool] | None:
    try:
        filters = [search.filter(resource_type, name, text) for name, text in criteria]
    except FhirError as error:
        if error.status == 413:
            raise
        return None
    return lambda resource: all(each(resource) for each in filters)
