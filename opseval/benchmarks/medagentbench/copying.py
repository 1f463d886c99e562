"""Copies what the tasks need from a user's own copy of the official server. It sends nothing but GETs."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from yarl import URL

from opseval.benchmarks.medagentbench.patients import ASKED_FOR, META
from opseval.core.errors import UsageError
from opseval.core.http import parse_json
from opseval.health.formats.fhir.resources import MEDIA_TYPE, Json, reference_to, resources_in
from opseval.health.formats.fhir.searchsets import link_of
from opseval.proxy.upstream.client import UpstreamClient, UpstreamError, upstream_client

BACKGROUND_TYPES = ("Observation", "Condition", "MedicationRequest", "Procedure")
BACKGROUND_ROWS = 100  # of each type, for each patient
MAX_ROWS = 20_000  # of one search


def copy_from(url: str, mrns: Sequence[str]) -> Iterator[Json]:
    """Returns every Patient; and for these, every result that a task can ask for, and some of the rest."""
    try:
        with ThreadPoolExecutor(1) as pool:  # a worker builds the cohort inside its own event loop
            found = pool.submit(asyncio.run, _copy(URL(url.rstrip("/")), mrns)).result()
    except (UpstreamError, ValueError, AttributeError) as error:
        raise UsageError(f"can't read from --fhir-url: {error}; give the FHIR base URL") from None
    return (each | {"meta": META} for each in found)


async def _copy(base: URL, mrns: Sequence[str]) -> Iterable[Json]:
    async with upstream_client(trust_env=True) as client:
        found = await _rows(client, base, "Patient", MAX_ROWS)
        if missing := [each for each in mrns if f"Patient/{each}" not in found]:
            raise UsageError(f"{base} has no Patient/{missing[0]}; is it the benchmark's own server?")
        for mrn in mrns:
            for code in ASKED_FOR:
                found |= await _rows(client, base, "Observation", MAX_ROWS, patient=mrn, code=code)
            for kind in BACKGROUND_TYPES:
                found |= await _rows(client, base, kind, BACKGROUND_ROWS, patient=mrn)
    return found.values()


async def _rows(client: UpstreamClient, base: URL, kind: str, most: int, **criteria: str) -> dict[str, Json]:
    """Returns the first rows of a search, by reference."""
    rows: list[Json] = []
    url: URL | None = (base / kind).with_query(criteria | {"_count": str(min(most, 1000))})
    while url and len(rows) < most:
        reply = await client.fetch("GET", url, {"accept": MEDIA_TYPE})
        if reply.status != 200:
            raise UpstreamError(f"it answered {reply.status} to a search for {kind}")
        page = parse_json(reply.body)
        rows += (each for each in resources_in(page) if each["resourceType"] == kind)
        link = link_of(page, "next")
        # In a container, the server names itself by another port.
        url = URL(f"{base.origin()}{URL(link).raw_path_qs}", encoded=True) if link else None
    return {reference_to(each): each for each in rows[:most]}
