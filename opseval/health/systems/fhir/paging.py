"""Turns a search into pages. Later pages come from the first one's list, so writes never shift them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import urlencode

from opseval.core.header_lists import preference
from opseval.core.http import Parameters
from opseval.health.formats.fhir.outcome import refusal
from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.formats.fhir.search import Search, UnknownParameter
from opseval.health.formats.fhir.subsets import subset
from opseval.health.systems.fhir.interactions import Interaction

DEFAULT_COUNT = 20
MAX_COUNT = 1000
CURSOR = "_cursor"
INCLUDES = ("_include", "_revinclude", "_include:iterate", "_revinclude:iterate")
# fhirpy sends _totalMethod with every count.
RESULT_PARAMETERS = (
    "_count",
    "_sort",
    "_summary",
    "_elements",
    "_total",
    "_totalMethod",
    "_format",
    "_pretty",
)


def criteria_of(parameters: Parameters) -> Parameters:
    """Returns the parameters that choose rows, without those that only shape the result."""
    return [(name, text) for name, text in parameters if text and name not in (*RESULT_PARAMETERS, *INCLUDES)]


@dataclass(frozen=True)
class _Position:
    """Where a page starts among a search's matches."""

    path: str  # of the search, below the base URL
    parameters: Parameters
    matches: list[Json]
    offset: int


class Pager:
    """The pages of one trial's searches, which it remembers by cursor."""

    def __init__(self, base_url: str) -> None:
        self._base_url = base_url
        self._positions: dict[str, _Position] = {}

    def page(
        self,
        interaction: Interaction,
        search: Search,
        may_see: Callable[[Json], bool],
        find: Callable[[], list[Json]] | None = None,
    ) -> Json:
        """Returns the first page of a search, or the page that its cursor names.

        `find` gives the matches of an operation, which its parameters alone don't.
        """
        cursor = dict(interaction.parameters).get(CURSOR)
        if cursor is not None:
            position = self._positions.get(cursor)
        elif find:
            position = _Position(interaction.search_path, interaction.parameters, find(), 0)
        else:
            position = self._start(interaction, search)
        if position is None or position.path != interaction.search_path:
            raise refusal(410, "not-found", "This page is not known. Run the search again.")
        options = dict(position.parameters)
        count = 0 if options.get("_summary") == "count" else page_size(options.get("_count"))
        matches = position.matches[position.offset : position.offset + count]
        if cursor is not None:  # another token may have begun the search
            matches = [each for each in matches if may_see(each)]
        included = search.included(
            matches, [pair for pair in position.parameters if pair[0] in INCLUDES and pair[1]]
        )
        bundle = {
            "resourceType": "Bundle",
            "type": "searchset",
            "total": len(position.matches),
            "link": self._links(position, cursor, count),
        }
        entries = [
            self._entry(subset(each, options.get("_summary"), options.get("_elements")), "match")
            for each in matches
        ]
        entries += [self._entry(each, "include") for each in included]
        if entries:
            bundle["entry"] = entries
        return bundle

    def _links(self, position: _Position, cursor: str | None, count: int) -> list[Json]:
        links = {"self": position.parameters if cursor is None else [(CURSOR, cursor)]}
        if count and position.offset + count < len(position.matches):
            links["next"] = [(CURSOR, self._remember(replace(position, offset=position.offset + count)))]
        if position.offset:
            links["previous"] = [(CURSOR, self._remember(replace(position, offset=position.offset - count)))]
        url = f"{self._base_url}/{position.path}"
        return [
            {"relation": relation, "url": f"{url}?{urlencode(parameters)}" if parameters else url}
            for relation, parameters in links.items()
        ]

    def _start(self, interaction: Interaction, search: Search) -> _Position:
        resource_type = interaction.resource_type
        parameters = list(interaction.parameters)
        if preference(interaction.headers.get("prefer", ""), "handling") == "lenient":
            for criterion in criteria_of(parameters):
                try:
                    search.filter(resource_type, *criterion)
                except UnknownParameter:
                    parameters.remove(criterion)
        matches = search.matches(resource_type, criteria_of(parameters))
        if rules := ",".join(text for name, text in parameters if name == "_sort" and text):
            matches = search.sort(resource_type, matches, rules)
        return _Position(resource_type, parameters, matches, 0)

    def _remember(self, position: _Position) -> str:
        cursor = f"p{len(self._positions) + 1}"
        self._positions[cursor] = position
        return cursor

    def _entry(self, resource: Json, mode: str) -> Json:
        return {
            "fullUrl": f"{self._base_url}/{reference_to(resource)}",
            "resource": resource,
            "search": {"mode": mode},
        }


def page_size(text: str | None) -> int:
    """Returns how many rows `_count` asks for, within the limit."""
    if not text:
        return DEFAULT_COUNT
    if not (text.isascii() and text.isdigit() and len(text) < 12):
        raise refusal(400, "value", "_count must be a whole number, 0 or more.")
    return min(int(text), MAX_COUNT)
