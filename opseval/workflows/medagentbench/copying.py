"""Copies what the tasks need from a user's own copy of the official server. It sends nothing but GETs."""

from collections.abc import Iterator, Sequence
from itertools import islice

import httpx

from opseval.errors import UsageError
from opseval.formats.fhir.resources import MEDIA_TYPE, Json, resources_in
from opseval.formats.fhir.searchsets import link_of
from opseval.workflows.medagentbench.patients import ASKED_FOR, META

BACKGROUND_TYPES = ("Observation", "Condition", "MedicationRequest", "Procedure")
BACKGROUND_ROWS = 100  # of each type, for each patient
MAX_ROWS = 20_000  # of one search


def copy_from(url: str, mrns: Sequence[str]) -> Iterator[Json]:
    """Every Patient; and for these, every result that a task can ask for, and some of the rest."""
    try:
        with httpx.Client(base_url=url, timeout=120, headers={"accept": MEDIA_TYPE}) as http:
            found = {("Patient", each["id"]): each for each in _rows(http, "Patient", MAX_ROWS)}
            if missing := [each for each in mrns if ("Patient", each) not in found]:
                raise UsageError(f"{url} has no Patient/{missing[0]}; is it the benchmark's own server?")
            for mrn in mrns:
                searches = [
                    _rows(http, "Observation", MAX_ROWS, patient=mrn, code=each) for each in ASKED_FOR
                ]
                searches += [_rows(http, kind, BACKGROUND_ROWS, patient=mrn) for kind in BACKGROUND_TYPES]
                found |= {(each["resourceType"], each["id"]): each for rows in searches for each in rows}
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, AttributeError) as error:
        raise UsageError(
            f"can't read from --fhir-url: {str(error).partition(chr(10))[0]}; give the FHIR base URL"
        ) from None
    return (each | {"meta": META} for each in found.values())


def _rows(http: httpx.Client, kind: str, most: int, **criteria: str) -> Iterator[Json]:
    def every() -> Iterator[Json]:
        page = http.get(kind, params=criteria | {"_count": min(most, 1000)}).raise_for_status().json()
        while True:
            yield from (each for each in resources_in(page) if each["resourceType"] == kind)
            if not (link := link_of(page, "next")):
                return
            # In a container, the server names itself by another port.
            page = (
                http.get(http.base_url.copy_with(raw_path=httpx.URL(link).raw_path)).raise_for_status().json()
            )

    return islice(every(), most)
