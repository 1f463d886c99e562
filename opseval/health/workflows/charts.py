"""A user's own chart, from files of Bundles or resources, as JSON or NDJSON."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from opseval.core.errors import UsageError
from opseval.core.json_files import JsonFile
from opseval.core.models import digest
from opseval.health.formats.fhir.definitions import resource_types
from opseval.health.formats.fhir.outcome import FhirError
from opseval.health.formats.fhir.resources import Json, reference_to, with_links
from opseval.health.formats.fhir.validation import is_id, validate

MAX_BYTES = 32 * 2**20  # for all of a scenario's files, since every run stores them
SUFFIXES = (".json", ".ndjson", ".jsonl")
PACKED_SUFFIXES = (".gz", ".zip", ".bz2", ".zst")
EXPORT_KEYS = ("exportId", "eventId", "transactionTime")  # of a bulk export's log, and of its manifest
EXPORT_FILES = ("log", "manifest")
NAME_BREAK = re.compile(r"[\W\d_]")
BY_IDENTIFIER = re.compile(r"([A-Za-z]+)\?identifier=(?:([^|&]*)\|)?([^&]+)")


def files_at(path: Path) -> list[Path]:
    """Returns the file, or a folder's chart files."""
    if not path.is_dir():
        return [path]
    every = sorted(path.glob("[!.]*"))
    found = [each for each in every if _is_chart_file(each)]
    for each in filter(_is_only_packed, every):
        # Beside a chart, one that is named for no type is as likely a backup.
        if not found or not resource_types().isdisjoint(NAME_BREAK.split(each.name)):
            raise UsageError(f"{each} is compressed; unpack it first")
    if not found:
        raise UsageError(f"{path} has no file of resources that ends in {' or '.join(SUFFIXES)}")
    return found


def _is_only_packed(path: Path) -> bool:
    unpacked = path.with_suffix("")
    is_packed = path.suffix.lower() in PACKED_SUFFIXES and unpacked.suffix.lower() in SUFFIXES
    return is_packed and not unpacked.exists()


def _is_chart_file(path: Path) -> bool:
    """Whether a folder's file holds resources, and is not empty or one of a bulk export's other files."""
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return False
    values = (value for _, value in JsonFile(path, MAX_BYTES).values())
    for value in values:
        if _is_about_an_export(value, path):
            return False
        if not _lists_deletions(value):
            return True
    return False


def _is_about_an_export(value: Any, path: Path) -> bool:
    """Whether a value is an export's manifest, or a line of its log."""
    if not isinstance(value, dict) or str(value.get("resourceType")) in resource_types():
        return False
    return path.stem.lower() in EXPORT_FILES or not value.keys().isdisjoint(EXPORT_KEYS)


def _lists_deletions(value: Any) -> bool:
    """Whether a value is a Bundle of what was deleted, which an export's other files then lack."""
    entries = value.get("entry") if isinstance(value, dict) else None
    if not entries or not isinstance(entries, list):
        return False
    return all(
        isinstance(each, dict) and "resource" not in each and _part(each, "request").get("method") == "DELETE"
        for each in entries
    )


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
