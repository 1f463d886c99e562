"""Validates a resource against the R4 definitions: structure, cardinality, types and required codes."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import islice
from typing import Any

from opseval.core.base64_text import decode
from opseval.core.errors import suggestion
from opseval.health.formats.fhir import definitions
from opseval.health.formats.fhir.definitions import Element
from opseval.health.formats.fhir.outcome import FhirError, Issue, SearchBudget
from opseval.health.formats.fhir.resources import Json

MAX_ISSUES = 20
SUGGESTION_EFFORT = 500
MAX_INTEGER = 2**31 - 1
LOWEST_INTEGER = {"integer": -(2**31), "unsignedInt": 0, "positiveInt": 1}
PRIMITIVE_EXTENSION = Element("", "Element")


@dataclass(frozen=True)
class Link:
    """A literal reference found in a resource, for a server to resolve. `node` is the Reference itself."""

    expression: str
    node: Json
    targets: list[str] | None


def validate(resource: Any, budget: SearchBudget | None = None) -> list[Link]:
    """Returns the resource's references to others, or raises a FhirError that lists what is wrong."""
    validator = _Validator(budget or SearchBudget())
    if issues := list(islice(validator.resource(resource, None), MAX_ISSUES)):
        raise FhirError(422, *issues)
    return validator.links


def is_id(text: str) -> bool:
    return _primitive_problem(text, "id") is None


class _Validator:
    """One pass over a resource, which yields its issues and gathers its links."""

    def __init__(self, budget: SearchBudget) -> None:
        self._budget = budget
        self.links: list[Link] = []
        self._local_ids: set[str] | None = None  # the `#id` targets of the resource being walked

    def resource(self, resource: Any, at: str | None) -> Iterator[Issue]:
        kind = resource.get("resourceType") if isinstance(resource, dict) else None
        if not isinstance(kind, str) or kind not in definitions.resource_types():
            yield _issue("structure", at or "Resource", "must be an object whose resourceType is an R4 type")
            return
        outer_ids = self._local_ids
        outer_links = self.links
        if not (at and re.search(r"\.contained\[\d+\]$", at)):
            contained = resource.get("contained")
            inside = (
                [each for each in contained if isinstance(each, dict)] if isinstance(contained, list) else []
            )
            self._local_ids = {"#", *(f"#{each.get('id')}" for each in inside)}
            if at:  # A resource inside a stored Bundle refers to that Bundle, not to the server.
                self.links = []
        body = {key: value for key, value in resource.items() if key != "resourceType"}
        yield from self._structure(body, kind, at or kind)
        self._local_ids = outer_ids
        self.links = outer_links

    def _structure(self, node: Json, structure: str, at: str) -> Iterator[Issue]:
        elements = definitions.elements(structure)
        chosen: dict[str, str] = {}
        for key, value in node.items():
            plain = key.removeprefix("_")
            element = elements.get(plain)
            if element is None or (key != plain and element.type not in definitions.primitive_patterns()):
                self._budget.spend(SUGGESTION_EFFORT)
                yield _issue("structure", f"{at}.{key[:80]}", f"unknown element; {suggestion(key, elements)}")
            elif chosen.setdefault(element.name, plain) != plain:
                yield _issue("structure", f"{at}.{key}", f"{element.name}[x] may have only one type")
            else:
                twin = node.get(plain if key != plain else f"_{key}")
                kind = element if key == plain else PRIMITIVE_EXTENSION
                yield from self._values(value, twin, element.many, kind, f"{at}.{key}")
        for name in _required(structure):
            if name not in chosen:
                yield _issue("required", f"{at}.{name}", "is required")

    def _values(self, value: Any, twin: Any, many: bool, element: Element, at: str) -> Iterator[Issue]:
        """Yields the issues of one key's value. `twin` is that of `_given` for `given`, and the reverse."""
        if many != isinstance(value, list):
            yield _issue("structure", at, "must be an array" if many else "must not be an array")
        elif not many:
            yield from self._value(value, element, at)
        elif not value:
            yield _issue("structure", at, "must not be empty; leave it out")
        else:
            for index, each in enumerate(value):
                # In `given` and `_given`, null keeps the two arrays in step.
                if each is not None or not (isinstance(twin, list) and any(twin[index : index + 1])):
                    yield from self._value(each, element, f"{at}[{index}]")

    def _value(self, value: Any, element: Element, at: str) -> Iterator[Issue]:
        self._budget.spend(3)
        if value is None or value in ("", {}):
            yield _issue("structure", at, "must not be null or empty; leave it out")
        elif element.type in definitions.primitive_patterns():
            if problem := _primitive_problem(value, element.type):
                yield _issue("value", at, problem)
            else:
                yield from _required_code(value, element, at)
        elif element.type == "Resource":
            yield from self.resource(value, at)
        elif not isinstance(value, dict):
            yield _issue("structure", at, f"must be a {element.type} object")
        elif issues := list(islice(self._structure(value, element.type, at), MAX_ISSUES)):
            yield from issues
        else:
            yield from _required_code(value, element, at)
            yield from self._invariants(value, element, at)

    def _invariants(self, node: Json, element: Element, at: str) -> Iterator[Issue]:
        if element.type == "Extension":
            if ("extension" in node) == any(key.lstrip("_").startswith("value") for key in node):
                yield _issue("invariant", at, "must have either a value or extensions (ext-1)")
        elif element.type == "Reference" and "reference" in node:
            if not node["reference"].startswith("#"):
                self.links.append(Link(at, node, element.targets))
            elif node["reference"] not in (self._local_ids or ()):
                yield _issue("invariant", at, f"no contained resource is {node['reference']!r} (ref-1)")


def _required_code(value: Any, element: Element, at: str) -> Iterator[Issue]:
    """Yields an issue if the value is not in the element's required value set."""
    systems = definitions.value_set(element.value_set)
    if not systems:
        return
    allowed = [code for codes in systems.values() for code in codes]
    if isinstance(value, str):
        if value not in allowed:
            yield _issue("code-invalid", at, f"{value[:80]!r} is not allowed; {suggestion(value, allowed)}")
    elif not any(
        each.get("code") in systems.get(each.get("system"), ()) for each in value.get("coding", [value])
    ):
        yield _issue(
            "code-invalid", at, f"needs a coding from {', '.join(systems)}: {', '.join(allowed[:20])}"
        )


def _primitive_problem(value: Any, kind: str) -> str | None:
    if kind == "boolean":
        return None if isinstance(value, bool) else "must be true or false, unquoted"
    if kind in LOWEST_INTEGER:
        if type(value) is int and LOWEST_INTEGER[kind] <= value <= MAX_INTEGER:
            return None
        return f"must be an unquoted whole number from {LOWEST_INTEGER[kind]} to {MAX_INTEGER}"
    if kind == "decimal":
        number = type(value) in (int, float) and abs(value) < 1e300 and math.isfinite(value)
        return None if number else "must be an unquoted number"
    if not isinstance(value, str):
        return f"must be a string ({kind})"
    try:
        if kind == "base64Binary":  # Its official pattern backtracks without end.
            decode(value)
        elif not _pattern(kind).fullmatch(value):
            raise ValueError
        elif kind in ("date", "dateTime", "instant") and len(value) >= 10:
            date.fromisoformat(value[:10])
    except ValueError:
        hint = "; a time needs seconds and a zone, as in 2026-03-02T09:15:00Z"
        return f"{value[:80]!r} is not a valid {kind}{hint if kind in ('dateTime', 'instant') else ''}"
    return None


@cache
def _pattern(kind: str) -> re.Pattern[str]:
    return re.compile(definitions.primitive_patterns()[kind] or r"(?s)<div\b.*</div>\s*", re.ASCII)


@cache
def _required(structure: str) -> tuple[str, ...]:
    return tuple(
        {element.name: None for element in definitions.elements(structure).values() if element.required}
    )


def _issue(code: str, at: str, problem: str) -> Issue:
    return Issue(code, f"{at}: {problem}", at)
