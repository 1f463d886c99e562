"""Cuts a list of results into pages, by number, by offset or by cursor."""

import math
import re
from urllib.parse import quote, urlencode

from opseval.core.http import Request, parse_parameters
from opseval.health.systems.described.names import PAGE_ASKED_FOR, RESULTS
from opseval.health.systems.described.routes import Route
from opseval.health.world.intake import Refusal
from opseval.patterns.reading import Values


def page_of(results: list[Values], route: Route, values: Values, request: Request, url: str) -> Values:
    """Returns the page that a request asks for, with the values that lead to the next."""
    size = int(values.get("limit", route.page_size))
    if "limit" not in values and route.carries.isdisjoint(PAGE_ASKED_FOR):
        size = max(1, len(results))
    start = _start(results, route, values, size)
    if size < 1 or start < 0:
        raise Refusal({"page": "There is no such page."})
    rows = results[start : start + size]
    page = {
        RESULTS: rows,
        "total": len(results),
        "limit": size,
        "offset": start,
        "page": route.first_page + start // size,
        "page_count": math.ceil(len(results) / size),
        "has_more": start + size < len(results),
    }
    if not page["has_more"]:
        return page
    following = {
        "page": route.first_page + start // size + 1,
        "offset": start + size,
        "cursor": _id_of(rows[-1]),
    }
    page |= {f"next_{name}": value for name, value in following.items()}
    changed = {
        key: str(following[name])
        for key, each in route.request.query.members.items()
        for name in each.names & set(following)
    }
    query = urlencode(dict(parse_parameters(request.query)) | changed)
    return page | {"next_url": f"{url}{quote(request.path)}?{query}"}


def _start(results: list[Values], route: Route, values: Values, size: int) -> int:
    """Returns the index of a page's first result, or -1 for a cursor that is none."""
    if "cursor" in values:
        # A cursor is the last result's own number, as some APIs have it, in any format.
        numbers = [re.sub(r"\D", "", _id_of(each)) for each in results]
        asked = re.sub(r"\D", "", values["cursor"])
        return numbers.index(asked) + 1 if asked in numbers else -1
    return int(values.get("offset", (values.get("page", route.first_page) - route.first_page) * size))


def _id_of(result: Values) -> str:
    return str(result.get("case_number") or result["claim_number"])
