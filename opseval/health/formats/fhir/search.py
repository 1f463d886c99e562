"""Runs a FHIR search over any collection of resources: filters, chains, sorting and includes."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple, Protocol

from pydantic_core import to_json

from opseval.core.http import Parameters
from opseval.health.formats.fhir import definitions, matching, ranges
from opseval.health.formats.fhir.definitions import Parameter
from opseval.health.formats.fhir.outcome import FhirError, Issue, SearchBudget, refusal
from opseval.health.formats.fhir.resources import Json, reference_to

MAX_LINKS = 4  # steps of chaining and `_has` in one parameter
COMPILE_EFFORT = 20
ORDINARY_BYTES = 400  # of a stored value, which takes one unit of effort to compare
BYTES_PER_EFFORT = 20  # past those

Filter = Callable[[Json], bool]


class Scope(NamedTuple):
    """What every match must have, by which a source with an index can pass over the rest."""

    patients: tuple[str, ...] | None = None  # ids
    codes: tuple[str, ...] | None = None
    ids: tuple[str, ...] | None = None
    has_identifier: bool = False


EVERYTHING = Scope()


class Source(Protocol):
    """The resources that a search runs over."""

    def of_type(self, resource_type: str, scope: Scope = EVERYTHING) -> Iterable[Json]: ...
    def get(self, reference: str) -> Json | None: ...


class UnknownParameter(FhirError):
    """The one search error that `Prefer: handling=lenient` passes over."""


class Search:
    """The searching of one request, over a source that doesn't change meanwhile."""

    def __init__(self, source: Source, context: matching.SearchContext, budget: SearchBudget) -> None:
        self._source = source
        self._context = context
        self._budget = budget
        self.filter = cache(self._filter)

    def matches(self, resource_type: str, criteria: Parameters) -> list[Json]:
        filters = [self.filter(resource_type, name, text) for name, text in criteria if text]
        candidates = list(
            islice(self._source.of_type(resource_type, self._scope(criteria)), SearchBudget.LIMIT + 1)
        )
        self._budget.spend(len(candidates))
        return [resource for resource in candidates if all(keep(resource) for keep in filters)]

    def sort(self, resource_type: str, resources: list[Json], rules: str) -> list[Json]:
        """Returns the resources in `_sort` order.

        Those that lack the value come last, in either direction.
        """
        for rule in reversed(rules.split(",")):
            descending = rule.startswith("-")
            parameter = _parameter(resource_type, rule.removeprefix("-"))
            self._budget.spend(COMPILE_EFFORT + len(resources))
            keyed = [(list(self._sort_keys(parameter, each)), each) for each in resources]
            pick = max if descending else min
            present = sorted(
                (pair for pair in keyed if pair[0]), key=lambda pair: pick(pair[0]), reverse=descending
            )
            resources = [each for _, each in present] + [each for keys, each in keyed if not keys]
        return resources

    def included(self, matches: list[Json], rules: Parameters) -> list[Json]:
        """Returns what `_include` and `_revinclude` add to one page."""
        steps = [(name.endswith(":iterate"), self._include(name, text)) for name, text in rules]
        seen = {reference_to(each): each for each in matches}
        newest = matches
        while True:
            reached = {reference_to(each): each for _, step in steps for each in step(newest)}
            newest = [each for reference, each in reached.items() if reference not in seen]
            if not newest:
                return list(seen.values())[len(matches) :]
            seen |= reached
            steps = [(iterates, step) for iterates, step in steps if iterates]

    def _scope(self, criteria: Parameters) -> Scope:
        """Returns the patients, codes and ids that the criteria limit a search to."""
        patients = codes = ids = None
        for name, text in criteria:
            if not text or "\\" in text:
                continue
            head, _, chained = name.partition(".")
            is_about_patient = head.removesuffix(":Patient") in ("patient", "subject")
            if is_about_patient and not chained and "/_history/" not in text:
                patients = tuple(dict.fromkeys(each.rpartition("/")[2] for each in text.split(",")))
            elif is_about_patient and chained in definitions.search_parameters("Patient"):
                patients = tuple(each["id"] for each in self.matches("Patient", [(chained, text)]))
            elif name == "code":
                wanted = tuple(each.rpartition("|")[2] for each in text.split(","))
                if all(wanted):
                    codes = wanted
            elif name == "_id":
                ids = tuple(dict.fromkeys(each.rpartition("|")[2] for each in text.split(",")))
        return Scope(patients, codes, ids, any(name == "identifier" and text for name, text in criteria))

    def _filter(self, resource_type: str, name: str, text: str) -> Filter:
        """Returns the filter for one `name=text` of a search."""
        self._budget.spend(COMPILE_EFFORT + len(text) // 10)
        if name.count(".") + name.count("_has:") > MAX_LINKS:
            raise refusal(400, "too-costly", f"{name}: a chain may have at most {MAX_LINKS} links.")
        if name.startswith("_has:"):
            return self._has(name, text)
        head, _, chained = name.partition(".")
        code, _, modifier = head.partition(":")
        parameter = _parameter(resource_type, code)
        if chained:
            return self._chain(parameter, head, modifier, chained, text)
        if (resource_type, code, text) == ("Patient", "deceased", "false") and not modifier:
            # This parameter is a test, which is false when nothing is recorded.
            modifier = "not"
            text = "true"
        try:
            return self._compare(parameter, modifier, text)
        except ValueError as error:
            raise refusal(400, "value", f"{name}={text[:80]}: {error}.") from None

    def _compare(self, parameter: Parameter, modifier: str, text: str) -> Filter:
        if modifier == "missing":
            if text not in ("true", "false"):
                raise ValueError("expected true or false")
            return lambda resource: bool(self._values(parameter, resource)) != (text == "true")
        negated = modifier == "not" and parameter.type == "token"
        alternatives = [each for each in matching.split(text, ",") if each]
        self._budget.spend(COMPILE_EFFORT * len(alternatives))
        compile_test = partial(matching.compile_test, parameter, "" if negated else modifier)
        tests = [compile_test(each, self._context) for each in alternatives]

        def keep(resource: Json) -> bool:
            values = self._values(parameter, resource, len(tests))
            return negated != any(test(*found) for found in values for test in tests)

        return keep

    def _chain(self, parameter: Parameter, head: str, only: str, rest: str, text: str) -> Filter:
        """Returns the filter for `head.rest=text`. `only` limits the type that `head` points at."""
        filters = {}
        unknown: FhirError = refusal(400, "value", f"{head} is not a reference, or not one to that type.")
        for kind in parameter.targets:
            if only in ("", kind):
                try:
                    filters[kind] = self.filter(kind, rest, text)
                except UnknownParameter as error:
                    unknown = error
        if not filters:
            raise unknown
        return lambda resource: any(
            each["resourceType"] in filters and filters[each["resourceType"]](each)
            for each in self._follow(parameter, resource)
        )

    def _has(self, name: str, text: str) -> Filter:
        parts = name.split(":", 3)
        if len(parts) < 4:
            raise refusal(400, "value", f"{name}: expected _has:Type:reference:parameter.")
        _, kind, link, rest = parts
        parameter = _reference_parameter(kind, link)
        pointed_at = {
            each for found in self.matches(kind, [(rest, text)]) for each in self._targets(parameter, found)
        }
        return lambda resource: reference_to(resource) in pointed_at

    def _include(self, name: str, text: str) -> Callable[[list[Json]], Iterator[Json]]:
        """Returns a function that yields what one `_include` or `_revinclude` adds to some resources."""
        self._budget.spend(COMPILE_EFFORT)
        kind, link, only = [*text.split(":"), "", ""][:3]

        def links(resource_type: str) -> list[Parameter]:
            if kind != "*" and link != "*":
                return [_reference_parameter(resource_type, link)]
            parameters = definitions.search_parameters(resource_type).values()
            return [each for each in parameters if each.type == "reference"]

        def forward(resources: list[Json]) -> Iterator[Json]:
            self._budget.spend(len(resources))
            for resource in resources:
                if kind in ("*", resource["resourceType"]):
                    for parameter in links(resource["resourceType"]):
                        targets = self._follow(parameter, resource)
                        yield from (each for each in targets if only in ("", each["resourceType"]))

        def backward(resources: list[Json]) -> Iterator[Json]:
            self._budget.spend(len(resources))
            wanted = {reference_to(each) for each in resources if only in ("", each["resourceType"])}
            scope = EVERYTHING
            if link in ("patient", "subject"):
                scope = Scope(tuple(each.partition("/")[2] for each in sorted(wanted)))
            resource_types = sorted(definitions.resource_types()) if kind == "*" else [kind]
            for resource_type in resource_types:
                for each in self._source.of_type(resource_type, scope):
                    targets = (self._targets(parameter, each) for parameter in links(resource_type))
                    if any(map(wanted.intersection, targets)):
                        yield each

        if kind != "*":
            links(_known_type(kind))  # a bad rule is refused even when nothing matches
        return backward if name.startswith("_rev") else forward

    def _values(
        self, parameter: Parameter, resource: Json, weight: int = 1
    ) -> list[tuple[definitions.Path, Any]]:
        values = parameter.values(resource)
        effort = 1
        for _, value in values:
            effort += _effort_of(parameter, value)
        self._budget.spend(weight * effort)
        return values

    def _targets(self, parameter: Parameter, resource: Json) -> list[str]:
        found = (
            matching.target(*value, self._context.base_url) for value in self._values(parameter, resource)
        )
        return [reference for reference in found if reference]

    def _follow(self, parameter: Parameter, resource: Json) -> list[Json]:
        return [found for each in self._targets(parameter, resource) if (found := self._source.get(each))]

    def _sort_keys(self, parameter: Parameter, resource: Json) -> Iterator[Any]:
        for path, value in self._values(parameter, resource):
            match parameter.type:
                case "date":
                    yield from ranges.found_date(path.type, value) or ()
                case "number" | "quantity":
                    yield from ranges.found_number(path.type, value) or ()
                case "token":
                    yield from (code for _, code in matching.tokens(path, value) if code)
                case "reference":
                    yield matching.target(path, value, self._context.base_url) or ""
                case "string" | "uri":
                    yield matching.fold(" ".join(matching.strings(value)))


def _effort_of(parameter: Parameter, value: Any) -> int:
    """Returns the effort of one comparison with a stored value."""
    if parameter.components:
        value = [each for part in parameter.components for _, each in part.values(value)]
    excess = len(value if isinstance(value, str) else to_json(value)) - ORDINARY_BYTES
    return 1 + excess // BYTES_PER_EFFORT if excess > 0 else 1


def _known_type(name: str) -> str:
    if name not in definitions.resource_types():
        raise refusal(400, "value", f"{name!r} is not a resource type.")
    return name


def _parameter(resource_type: str, name: str) -> Parameter:
    known = definitions.search_parameters(resource_type)
    if name not in known:
        message = (
            f"{resource_type} has no search parameter {name!r}; see the capability statement at /metadata."
        )
        raise UnknownParameter(400, Issue("not-supported", message))
    return known[name]


def _reference_parameter(resource_type: str, name: str) -> Parameter:
    parameter = _parameter(_known_type(resource_type), name)
    if parameter.type != "reference":
        raise refusal(400, "value", f"{resource_type}:{name} is not a reference parameter.")
    return parameter
