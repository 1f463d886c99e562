"""Reads and rebuilds the Bundle that answers a search, whichever server wrote it."""

from typing import Any

from opseval.health.formats.fhir.resources import Json


def searchset_in(data: Any) -> Json | None:
    """Returns the data if it is a searchset that is whole enough to be rebuilt, or else None."""
    if not isinstance(data, dict) or (data.get("resourceType"), data.get("type")) != ("Bundle", "searchset"):
        return None
    entries = data.get("entry", [])
    for parts in (entries, data.get("link", [])):
        if not isinstance(parts, list) or not all(isinstance(each, dict) for each in parts):
            return None
    if not all(isinstance(each.get(key, {}), dict) for each in entries for key in ("resource", "search")):
        return None
    return data if isinstance(data.get("total", 0), int) else None


def entries_of(bundle: Json) -> tuple[list[Json], list[Json]]:
    """Returns two lists of entries: the matches, and the includes and outcomes."""
    matches: list[Json] = []
    others: list[Json] = []
    for entry in bundle.get("entry", ()):
        resource = entry.get("resource") or {}
        is_record = (
            "id" in resource and resource.get("resourceType", "OperationOutcome") != "OperationOutcome"
        )
        if is_record and entry.get("search", {}).get("mode", "match") == "match":
            matches.append(entry)
        else:
            others.append(entry)
    return matches, others


def with_entries(bundle: Json, entries: list[Json]) -> Json:
    rebuilt = {key: value for key, value in bundle.items() if key != "entry"}
    if entries:
        rebuilt["entry"] = entries
    return rebuilt


def link_of(bundle: Json, relation: str) -> str | None:
    return next(
        (each.get("url") for each in bundle.get("link", ()) if each.get("relation") == relation), None
    )


def with_next(bundle: Json, url: str) -> Json:
    others = [each for each in bundle.get("link", ()) if each.get("relation") != "next"]
    return bundle | {"link": [*others, {"relation": "next", "url": url}]}
