"""Mistakes in using a FHIR server."""

from opseval.core.base64_text import decode
from opseval.health.formats.fhir.resources import Json
from opseval.health.reference.client import Stop
from opseval.health.systems.fhir.reference import Fhir, Rows

MAX_ROUNDS = 20


class ForbiddenIsEmpty(Fhir):
    """Takes a 403 for a search that found nothing."""

    def starts_again(self, stop: Stop) -> bool:
        return stop.status != 403 and super().starts_again(stop)


class KeepsFirstPage(Fhir):
    """Takes an expired page for the end of the results."""

    def starts_again(self, stop: Stop) -> bool:
        return not super().starts_again(stop)


class EveryEntry(Fhir):
    """Takes every entry of a Bundle for a row."""

    def rows_in(self, page: Json, resource_type: str) -> list[Json]:
        return [entry["resource"] for entry in page.get("entry", ())]


class IgnoresOutcomes(Fhir):
    """Skips the OperationOutcomes in a Bundle without reading them."""

    def issues_in(self, reply: Json) -> list[Json]:
        return []


class StopsAtTotal(Fhir):
    """Pages until it has as many rows as `total` says."""

    def next_page(self, page: Json, rows: Rows) -> str | None:
        return super().next_page(page, rows) if len(rows) < page["total"] else None


class FollowsAnyLink(Fhir):
    """Sends its token wherever a next link points."""

    def url_of(self, path: str) -> str:
        return path if "://" in path else super().url_of(path)


class AbsoluteLinksOnly(Fhir):
    """Puts the base URL in front of any next link that has no host."""

    def next_page(self, page: Json, rows: Rows) -> str | None:
        url = super().next_page(page, rows)
        return self._access["url"] + url if url and "://" not in url else url


class PagesWithoutEnd(Fhir):
    """Follows a next link that it has followed before, until it gives up."""

    def is_a_loop(self, url: str, followed: list[str]) -> bool:
        if followed.count(url) > MAX_ROUNDS:
            raise Stop("fhir", "A search has too many pages.")
        return False


class CountsRowsTwice(Fhir):
    """Takes a row that two pages have for two."""

    def new_among(self, found: list[Json], rows: Rows) -> list[Json]:
        return found


class InlineNote(Fhir):
    """Assumes that a note's text is in its attachment."""

    async def content(self, document: Json) -> bytes:
        return decode(document["content"][0]["attachment"]["data"])
