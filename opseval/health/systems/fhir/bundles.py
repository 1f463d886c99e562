"""Batches, whose entries stand alone, and transactions, which succeed or fail as one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from pydantic_core import to_json

from opseval.health.formats.fhir.outcome import FhirError, outcome, refusal
from opseval.health.formats.fhir.resources import Json
from opseval.health.systems.fhir.interactions import route_entry
from opseval.health.systems.fhir.rest import InteractionResult, Rest

MAX_ENTRIES = 2000
BYTES_PER_EFFORT = 100  # bounds a reply at about 30 MB
WRITE_ORDER = ("delete", "create", "update")
LINK_KEYS = ("reference", "url", "valueUri", "valueUrl")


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
    targets = {}  # the id that each write acts on, by its entry's index
    references = {}  # what each fullUrl comes to stand for
    touched: set[tuple[str, str]] = set()
    for index, entry in enumerate(entries):
        with _naming_entry(index):
            interaction = rest.as_update(route_entry(entry, rest.base_url))
            interactions.append(interaction)
            if not interaction.writes:
                continue
            targets[index] = target = rest.target(interaction)
            for identity in filter(None, (target, interaction.headers.get("if-none-exist"))):
                if (interaction.resource_type, identity) in touched:
                    raise refusal(400, "invalid", "A transaction may write each resource only once.")
                touched.add((interaction.resource_type, identity))
            if isinstance(entry.get("fullUrl"), str):
                # A sibling may refer to an absolute fullUrl by its last two steps.
                for spelling in (entry["fullUrl"], "/".join(entry["fullUrl"].split("/")[-2:])):
                    references[spelling] = f"{interaction.resource_type}/{target}"
    replies = {}
    for index in sorted(targets, key=lambda index: WRITE_ORDER.index(interactions[index].kind)):
        with _naming_entry(index):
            relinked = replace(interactions[index], body=_relink(rest, interactions[index].body, references))
            replies[index] = reply_entry(rest, rest.write(relinked, targets[index]), prefer)
    for index, interaction in enumerate(interactions):
        if index not in replies:
            with _naming_entry(index):
                replies[index] = reply_entry(rest, rest.read(interaction), prefer)
    return [replies[index] for index in sorted(replies)]


def _relink(rest: Rest, node: Any, references: dict[str, str]) -> Any:
    """Replaces each link to an entry's fullUrl with the id that the entry gets."""
    rest.effort.spend(1)
    if isinstance(node, list):
        return [_relink(rest, each, references) for each in node]
    if not isinstance(node, dict):
        return node
    return {
        key: references.get(value, value)
        if key in LINK_KEYS and isinstance(value, str)
        else _relink(rest, value, references)
        for key, value in node.items()
    }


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
        raise FhirError(error.status, *issues) from None


def _status(status: int) -> str:
    return f"{status} {HTTPStatus(status).phrase}"
