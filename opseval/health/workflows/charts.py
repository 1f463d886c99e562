"""A user's own chart, from files of Bundles or resources, as JSON or NDJSON."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from opseval.core.errors import UsageError
from opseval.core.json_files import JsonFile
from opseval.core.models import digest
from opseval.health.formats.fhir.outcome import FhirError
from opseval.health.formats.fhir.resources import Json, reference_to, with_links
from opseval.health.formats.fhir.validation import is_id, validate

MAX_BYTES = 32 * 2**20  # for all of a scenario's files, since every run stores them
SUFFIXES = (".json", ".ndjson", ".jsonl")
PACKED_SUFFIXES = (".gz", ".zip", ".bz2", ".zst")
EXPORT_KEYS = ("exportId", "eventId", "transactionTime")  # of a bulk export's log, and of its manifest
BY_IDENTIFIER = re.compile(r"([A-Za-z]+)\?identifier=(?:([^|&]*)\|)?([^&]+)")


def files_at(path: Path) -> list[Path]:
    """Returns the file, or a folder's chart files."""
    if not path.is_dir():
        return [path]
    if found := sorted(each for each in path.glob("[!.]*") if _is_chart_file(each)):
        return found
    raise UsageError(f"{path} has no file of resources that ends in {' or '.join(SUFFIXES)}")


def _is_chart_file(path: Path) -> bool:
    """Whether a folder's file holds resources. A bulk export also has a log, a manifest and empty files."""
    if path.suffix.lower() in PACKED_SUFFIXES and Path(path.stem).suffix.lower() in SUFFIXES:
        raise UsageError(f"{path} is compressed; unpack it first")
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return False
    first = next((value for _, value in JsonFile(path, MAX_BYTES).values()), None)
    if isinstance(first, dict) and "resourceType" not in first:
        return first.keys().isdisjoint(EXPORT_KEYS)
    return first is not None


def read_chart(path: Path) -> list[Json]:
    """Returns a file's resources: valid, each with an id, and with no link to a Bundle entry's `fullUrl`."""
    file = JsonFile(path, MAX_BYTES)
    resources: dict[str, Json] = {}
    for position, value in file.values():
        entries = list(_entries(value))
        named = [_with_id(resource, full_url) for resource, full_url in entries]
        for resource in named:
            try:
                validate(resource)
                if resources.get(reference_to(resource), resource) != resource:
                    raise ValueError(f"{reference_to(resource)} is repeated, with other content")
                resources[reference_to(resource)] = resource
            except (FhirError, ValueError) as error:
                own_id = resource.get("id") if isinstance(resource, dict) else None
                raise file.error(file.find("id", own_id, position), str(error)) from None
        urls = {url: reference_to(each) for each, (_, url) in zip(named, entries, strict=True) if url}
        if urls:
            resources |= {reference_to(each): _relinked(each, urls) for each in named}
    if not resources:
        raise UsageError(f"{path}:1: there is no resource in it")
    return list(resources.values())


def joined(charts: Iterable[list[Json]]) -> list[Json]:
    """Returns several files' resources as one chart.

    A later file's resource replaces an earlier one's. Links by UUID or identifier work across files.
    """
    resources = {reference_to(each): each for chart in charts for each in chart}
    known: dict[object, str] = {}
    for reference, resource in resources.items():
        known[f"urn:uuid:{resource['id']}"] = reference
        identifiers = resource.get("identifier", [])
        if not isinstance(identifiers, list):
            identifiers = [identifiers]
        for each in identifiers:
            for system in (each.get("system"), None):
                known[resource["resourceType"], system, each.get("value")] = reference

    def resolved(link: Json) -> Json:
        text = link["reference"]
        condition = BY_IDENTIFIER.fullmatch(unquote(text))
        if target := known.get(condition.groups() if condition else text):
            return link | {"reference": target}
        if not text.startswith("urn:") and "?" not in text:
            return link
        # No server would take it back as it is, so it becomes a logical reference.
        system, value = condition.groups()[1:] if condition else ("urn:ietf:rfc:3986", text)
        rest = {key: each for key, each in link.items() if key != "reference"}
        return {"identifier": {"value": value} | ({"system": system} if system else {})} | rest

    return [with_links(each, resolved) for each in resources.values()]


def _entries(value: Any, full_url: Any = None) -> Iterator[tuple[Any, str | None]]:
    """Yields each resource in a value, at any depth of Bundles, with its `fullUrl`."""
    is_bundle = isinstance(value, dict) and value.get("resourceType") == "Bundle"
    if not is_bundle or not isinstance(value.get("entry", []), list):
        yield value, full_url if isinstance(full_url, str) else None
        return
    for entry in value.get("entry", ()):
        if not isinstance(entry, dict):
            yield entry, None
        elif "resource" in entry and _part(entry, "search").get("mode") != "outcome":
            yield from _entries(entry["resource"], entry.get("fullUrl"))


def _part(entry: Json, key: str) -> Json:
    return entry[key] if isinstance(entry.get(key), dict) else {}


def _with_id(resource: Any, full_url: str | None) -> Any:
    if not isinstance(resource, dict) or "id" in resource:
        return resource
    last_step = re.split("[:/]", full_url or "")[-1]
    return resource | {"id": last_step if is_id(last_step) else f"r{digest(resource)}"}


def _relinked(resource: Json, urls: dict[str, str]) -> Json:
    return with_links(  # type: ignore[no-any-return]
        resource, lambda link: link | {"reference": urls.get(link["reference"], link["reference"])}
    )
