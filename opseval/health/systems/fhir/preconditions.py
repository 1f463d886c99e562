"""The conditional headers of RFC 9110, section 13, on a FHIR resource."""

from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from opseval.health.formats.fhir.outcome import FhirError, refusal
from opseval.health.formats.fhir.resources import Json

HEADERS = ("if-match", "if-none-match", "if-modified-since", "if-unmodified-since")


def check_write(headers: Mapping[str, str], current: Json | None) -> None:
    """Raises a 412 unless each condition of a write holds for the resource as it is."""
    check_unchanged(headers, current)
    if _is_named(current, headers.get("if-none-match", "")):
        raise _failed("If-None-Match", headers, current)


def is_not_modified(headers: Mapping[str, str], resource: Json) -> bool:
    """Whether a read gets a 304. It raises a 412 as a write would."""
    check_unchanged(headers, resource)
    if "if-none-match" in headers:
        return _is_named(resource, headers["if-none-match"])
    return _is_modified_since(resource, headers.get("if-modified-since")) is False


def check_unchanged(headers: Mapping[str, str], current: Json | None) -> None:
    """Raises a 412 unless If-Match holds, or without that, If-Unmodified-Since."""
    if "if-match" in headers:
        if not _is_named(current, headers["if-match"]):
            raise _failed("If-Match", headers, current)
    elif current and _is_modified_since(current, headers.get("if-unmodified-since")):
        raise _failed("If-Unmodified-Since", headers, current)


def _is_named(resource: Json | None, tags: str) -> bool:
    """Whether a list of entity tags has this version. FHIR compares weakly, also for If-Match."""
    versions = {each.strip().removeprefix("W/").strip('"') for each in tags.split(",")}
    return resource is not None and not versions.isdisjoint((resource["meta"]["versionId"], "*"))


def _is_modified_since(resource: Json, date: str | None) -> bool | None:
    """Returns None if either time is unknown. The RFC has a date that can't be read ignored."""
    updated = resource["meta"].get("lastUpdated")
    if not (date and updated):
        return None
    try:
        # An entry of a Bundle gives an instant.
        since = datetime.fromisoformat(date) if date[:4].isdigit() else parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return None
    return datetime.fromisoformat(updated).replace(microsecond=0) > since.replace(tzinfo=since.tzinfo or UTC)


def _failed(header: str, headers: Mapping[str, str], current: Json | None) -> FhirError:
    state = f"is now at version {current['meta']['versionId']}" if current else "does not exist"
    given = headers[header.lower()][:80]
    return refusal(412, "conflict", f"{header} is {given}, but the resource {state}. Read it again.")
