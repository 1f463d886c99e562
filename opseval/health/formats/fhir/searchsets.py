"""Reads and rebuilds the Bundle that answers a search, whichever server wrote it."""

from typing import Any

from opseval.health.formats.fhir.resources import Json


def searchset_in(data: Any) -> Json | None:
    """The data, if it is a searchset that is whole enough to be rebuilt."""
    if not isinstance(data, dict) or (data.get("resourceType"), data.get("type")) != ("Bundle", "searchset"):
        return None
    lists = (data.get("entry", []), data.get("link", []))
    whole = all(isinstance(each, list) and all(isinstance(part, dict) for part in each) for each in lists)
    whole = whole and all(
        isinstance(each.get(key, {}), dict) for each in lists[0] for key in ("resource", "search")
    )
    return data if whole and isinstance(data.get("total", 0), int) else None


def entries_of(bundle: Json) -> tuple[list[Json], list[Json]]:
    """The matches, and the includes and outcomes."""
    matches: list[Json] = []
    others: list[Json] = []
    for entry in bundle.get("entry", ()):
        resource = entry.get("resource") or {}
        is_record = (
            "id" in resource and resource.get("resourceType", "OperationOutcome") != "OperationOutcome"
        )
        (matches if is_record and entry.get("search", {}).get("mode", "match") == "match" else others).append(
            entry
        )
    return matches, others


def with_entries(bundle: Json, entries: list[Json]) -> Json:
    return {key: value for key, value in bundle.items() if key != "entry"} | (
        {"entry": entries} if entries else {}
    )


def link_of(bundle: Json, relation: str) -> str | None:
    return next(
        (each.get("url") for each in bundle.get("link", ()) if each.get("relation") == relation), None
    )


def with_next(bundle: Json, url: str) -> Json:
    others = [each for each in bundle.get("link", ()) if each.get("relation") != "next"]
    return bundle | {"link": [*others, {"relation": "next", "url": url}]}
