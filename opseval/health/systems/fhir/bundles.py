"""Batches, whose entries stand alone, and transactions, which succeed or fail as one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from http import HTTPStatus
from typing import Any

from pydantic_core import to_json

from opseval.health.formats.fhir.outcome import FhirError, outcome, refusal
from opseval.health.formats.fhir.resources import Json
from opseval.health.systems.fhir import preconditions
from opseval.health.systems.fhir.interactions import Interaction, route_entry
from opseval.health.systems.fhir.paging import criteria_of
from opseval.health.systems.fhir.rest import InteractionResult, Rest
from opseval.health.systems.fhir.siblings import Siblings, named_in_condition, spellings

MAX_ENTRIES = 2000
BYTES_PER_EFFORT = 100  # bounds a reply at about 30 MB
WRITE_ORDER = ("delete", "create", "update")


def entries_of(bundle: Any) -> list[Any]:
    """Returns the entries of a batch or a transaction. Raises a FhirError for any other body."""
    is_bundle = isinstance(bundle, dict) and bundle.get("resourceType") == "Bundle"
    if not is_bundle or bundle.get("type") not in ("batch", "transaction"):
        raise refusal(400, "invalid", "The body must be a Bundle whose type is batch or transaction.")
    entries = bundle.get("entry", [])
    if not isinstance(entries, list):
        raise refusal(400, "structure", "Bundle.entry: must be an array", "Bundle.entry")
    if len(entries) > MAX_ENTRIES:
        raise refusal(413, "too-costly", f"A Bundle may have at most {MAX_ENTRIES} entries.")
    return entries


def check_conditions(rest: Rest, bundle: Any, headers: Mapping[str, str]) -> None:
    """Raises a 412 if a condition on the whole request fails. Only an entry has a version."""
    preconditions.check_unchanged(headers, None)
    if "if-none-exist" not in headers:
        return
    created_types = set()
    for entry in entries_of(bundle):
        with suppress(FhirError):  # the entry gets its own refusal
            interaction = route_entry(entry, rest.base_url)
            if interaction.kind == "create" and not interaction.condition:
                created_types.add(interaction.resource_type)
    for resource_type in sorted(created_types):
        rest.check_none_exist(headers, resource_type)


def process(rest: Rest, bundle: Any, prefer: str) -> Json:
    """Performs a batch or a transaction, and returns the Bundle that answers it."""
    entries = entries_of(bundle)
    if bundle["type"] == "batch":
        replies = [_batch_entry(rest, entry, prefer) for entry in entries]
    else:
        with rest.unit_of_work():
            replies = _transaction(rest, entries, prefer)
    return response_to(bundle, replies)


def response_to(bundle: Json, replies: list[Json]) -> Json:
    response: Json = {"resourceType": "Bundle", "type": f"{bundle['type']}-response"}
    if replies:
        response["entry"] = replies
    return response


def _batch_entry(rest: Rest, entry: Any, prefer: str) -> Json:
    try:
        with rest.unit_of_work():
            rest.effort.spend(1)
            interaction = rest.as_update(route_entry(entry, rest.base_url))
            if interaction.writes:
                result = rest.write(interaction, rest.target(interaction))
            else:
                result = rest.read(interaction)
            return reply_entry(rest, result, prefer)
    except FhirError as error:
        return refused_entry(error)


def refused_entry(error: FhirError) -> Json:
    return {"response": {"status": _status(error.status), "outcome": outcome(*error.issues)}}


def _transaction(rest: Rest, entries: list[Any], prefer: str) -> list[Json]:
    """Returns the reply to each entry. It finds every write's id, then writes, and then reads."""
    interactions = []
    for index, entry in enumerate(entries):
        with _naming_entry(index):
            interactions.append(route_entry(entry, rest.base_url))
    siblings = Siblings(rest.effort)
    targets = {}  # the id that each write acts on, by its entry's index
    touched: set[tuple[str, object]] = set()
    for index in _writes_by_need(entries, interactions):
        with _naming_entry(index):
            interactions[index] = write = rest.as_update(siblings.in_searches(interactions[index]))
            targets[index] = target = rest.target(write)
            for identity in filter(None, (target, frozenset(criteria_of(write.condition or [])))):
                if (write.resource_type, identity) in touched:
                    raise refusal(400, "invalid", "A transaction may write each resource only once.")
                touched.add((write.resource_type, identity))
            siblings.add(entries[index], f"{write.resource_type}/{target}", rest.version_after(write, target))
    results = {}
    for index in sorted(targets, key=lambda index: (WRITE_ORDER.index(interactions[index].kind), index)):
        with _naming_entry(index):
            write = replace(interactions[index], body=siblings.in_body(interactions[index].body))
            results[index] = rest.write(write, targets[index])
    rest.check_links()
    replies = []
    for index, interaction in enumerate(interactions):
        with _naming_entry(index):
            result = results.get(index) or rest.read(siblings.in_searches(interaction))
            replies.append(reply_entry(rest, result, prefer))
    return replies


def _writes_by_need(entries: list[Any], interactions: list[Interaction]) -> list[int]:
    """Returns the indexes of the writes, each after those that its condition names."""
    writes = [index for index, each in enumerate(interactions) if each.writes]
    by_name = {name: index for index in writes for name in spellings(entries[index])}
    needs = {
        index: {by_name[name] for name in named_in_condition(interactions[index]) if name in by_name}
        - {index}
        for index in writes
    }
    if any(needs.values()):
        with suppress(CycleError):  # no order can serve conditions that name each other
            return list(TopologicalSorter(needs).static_order())
    return writes


def reply_entry(rest: Rest, result: InteractionResult, prefer: str) -> Json:
    """Returns a result as an entry of the response Bundle."""
    response = {
        "status": _status(result.status),
        "location": result.location,
        "etag": result.etag,
        "lastModified": result.meta.get("lastUpdated"),
    }
    entry: Json = {"response": {key: value for key, value in response.items() if value}}
    if body := result.preferred(prefer):
        rest.effort.spend(len(to_json(body)) // BYTES_PER_EFFORT)
        if body is result.resource:
            entry["resource"] = body
        else:
            entry["response"]["outcome"] = body
    return entry


@contextmanager
def _naming_entry(index: int) -> Iterator[None]:
    """Puts the entry's index in front of each issue of a FhirError that the block raises."""
    try:
        yield
    except FhirError as error:
        issues = (
            replace(each, diagnostics=f"Bundle.entry[{index}]: {each.diagnostics}") for each in error.issues
        )
        named = FhirError(error.status, *issues)
        if challenge := error.headers.get("www-authenticate"):
            named.with_header("www-authenticate", challenge)
        raise named from None


def _status(status: int) -> str:
    return f"{status} {HTTPStatus(status).phrase}"
