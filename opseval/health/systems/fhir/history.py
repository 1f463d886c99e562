"""The history of one resource, as a page of a Bundle."""

from collections.abc import Callable
from urllib.parse import urlencode

from opseval.health.formats.fhir.outcome import refusal
from opseval.health.formats.fhir.resources import Json
from opseval.health.formats.fhir.search import Search
from opseval.health.systems.fhir.interactions import Interaction
from opseval.health.systems.fhir.paging import CURSOR, page_size

PARAMETERS = ("_since", "_count", CURSOR)  # the cursor is the newest version on its page


def history(interaction: Interaction, versions: list[Json | None], search: Search, base_url: str) -> Json:
    """Returns the versions, newest first. The self link names the parameters that were applied."""
    options = {name: text for name, text in interaction.parameters if name in PARAMETERS and text}
    oldest = 1
    if since := options.get("_since"):
        oldest = _oldest(versions, search.filter(interaction.resource_type, "_lastUpdated", f"ge{since}"))
    numbers = list(range(len(versions), oldest - 1, -1))
    remaining = numbers[_offset(numbers, options.get(CURSOR)) :]
    count = page_size(options["_count"]) if "_count" in options else len(remaining)
    links = {"self": options}
    if 0 < count < len(remaining):
        links["next"] = options | {CURSOR: str(remaining[count])}
    url = f"{base_url}/{interaction.reference}/_history"
    bundle: Json = {
        "resourceType": "Bundle",
        "type": "history",
        "total": len(numbers),
        "link": [
            {"relation": relation, "url": f"{url}?{urlencode(query)}" if query else url}
            for relation, query in links.items()
        ],
    }
    if shown := remaining[:count]:
        bundle["entry"] = [
            _entry(interaction.reference, each, versions[each - 1], base_url) for each in shown
        ]
    return bundle


def _oldest(versions: list[Json | None], is_recent: Callable[[Json], bool]) -> int:
    """Returns the number after that of the last version that is too old. A deletion has no time."""
    too_old = (number for number, each in enumerate(versions, 1) if each and not is_recent(each))
    return max(too_old, default=0) + 1


def _offset(numbers: list[int], cursor: str | None) -> int:
    if cursor is None:
        return 0
    known = [str(each) for each in numbers]
    if cursor not in known:
        raise refusal(410, "not-found", "This page is not known. Ask for the history again.")
    return known.index(cursor)


def _entry(reference: str, number: int, resource: Json | None, base_url: str) -> Json:
    return {
        "fullUrl": f"{base_url}/{reference}",
        **({"resource": resource} if resource else {}),
        "request": {"method": "PUT" if resource else "DELETE", "url": reference},
        "response": {"status": "200" if resource else "204", "etag": f'W/"{number}"'},
    }
