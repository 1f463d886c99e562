"""One trial's resources on a staging server: puts them there, knows them, and removes them."""

import asyncio
import re
import secrets
import time
from collections.abc import Iterable, Sequence
from urllib.parse import urlencode

from yarl import URL

from opseval.health.formats.fhir.outcome import FhirError
from opseval.health.formats.fhir.resources import Json, links_in, local_reference, reference_to, resources_in
from opseval.health.formats.fhir.searchsets import link_of
from opseval.health.systems.staging.server import StagingError, StagingServer

RUN_TAG, TRIAL_TAG = "urn:opseval:run", "urn:opseval:trial"
INDEX_SECONDS = 60


class StagedResources:
    def __init__(self, server: StagingServer) -> None:
        self.server = server
        self.turn = asyncio.Lock()  # one request at a time, so that each write is known before the next
        self.is_open = True
        self.claimed: dict[str, None] = {}  # references that were free, and that this trial may have written
        self.created_types: set[str] = set()  # a create whose reply is lost leaves only its tag
        self._code = secrets.token_hex(6)

    @property
    def criterion(self) -> str:
        """The search parameter that keeps to this trial."""
        return urlencode({"_tag": f"{TRIAL_TAG}|{self._code}"})

    def tagged(self, resource: Json) -> Json:
        meta = {
            key: each
            for key, each in resource.get("meta", {}).items()
            if key not in ("versionId", "lastUpdated")
        }
        tags = [each for each in meta.get("tag", ()) if each.get("system") not in (RUN_TAG, TRIAL_TAG)]
        tags += [{"system": RUN_TAG, "code": self.server.run_id}, {"system": TRIAL_TAG, "code": self._code}]
        return resource | {"meta": meta | {"tag": tags}}

    def owns(self, resource: Json) -> bool:
        tags = resource.get("meta", {}).get("tag", ())
        return {each.get("code") for each in tags if each.get("system") == TRIAL_TAG} == {self._code}

    async def claim(self, references: Iterable[str]) -> list[str]:
        """Claims them all, or else none, and returns those that are somebody else's."""
        new = [each for each in references if each not in self.claimed]
        if not (taken := list(await self.server.read(new))):
            self.claimed |= dict.fromkeys(new)
        return taken

    async def put(self, resources: Sequence[Json]) -> None:
        """opseval's own writes."""
        try:
            if taken := await self.claim(map(reference_to, resources)):
                raise StagingError(
                    f"already has {taken[0]}, which opseval won't replace; give yours another id"
                )
            links = {local_reference(each, str(self.server.url)) for each in links_in(list(resources))}
            loose = sorted(each for each in links - self.claimed.keys() if re.fullmatch(r"\w+/[\w.-]+", each))
            if theirs := list(await self.server.read(loose)):
                raise StagingError(f"has {theirs[0]}, which the chart links to and lacks; give it another id")
            entries = [
                {"resource": self.tagged(each), "request": {"method": "PUT", "url": reference_to(each)}}
                for each in resources
            ]
            for answer in await self.server.bundle("transaction", entries):
                answer.checked()
            await self._await_index(resources[-1:])
        except FhirError as error:
            raise StagingError(f"refused the chart with {error.status}: {str(error)[:300]}") from None

    async def close(self) -> None:
        """Lets a request that is under way end, and takes no more."""
        self.is_open = False
        async with self.turn:
            pass

    async def clear(self) -> None:
        await self.close()
        for kind in sorted(self.created_types - {"Binary"}):
            self.claimed |= dict.fromkeys(map(reference_to, await self._tagged_of(kind)))
        standing = await self.server.read(list(self.claimed))
        own = [reference for reference, each in standing.items() if self.owns(each)]
        entries = [{"request": {"method": "DELETE", "url": each}} for each in reversed(own)]
        for answer in await self.server.bundle("transaction", entries):
            answer.checked()

    async def _await_index(self, resources: Sequence[Json]) -> None:
        """Some servers index a write later, and the agent must not be blamed for a search that misses it."""
        deadline = time.monotonic() + INDEX_SECONDS
        for resource in (each for each in resources if each["resourceType"] != "Binary"):
            while resource["id"] not in [
                each["id"] for each in await self._tagged_of(resource["resourceType"])
            ]:
                if time.monotonic() > deadline:
                    raise StagingError(
                        f"can't find the chart by `_tag`, {INDEX_SECONDS} s after it was loaded"
                    )
                await asyncio.sleep(0.5)

    async def _tagged_of(self, kind: str) -> list[Json]:
        found: list[Json] = []
        target: str | URL | None = f"{kind}?{self.criterion}&_count=200"
        while target:
            page = (
                (await self.server.send("GET", target, headers={"cache-control": "no-cache"})).checked().body
            )
            found += [each for each in resources_in(page) if each["resourceType"] == kind]
            if not all(map(self.owns, found)):
                raise StagingError("ignores `_tag` in a search, so trials can't be kept apart from its data")
            target = URL(link, encoded=True) if (link := link_of(page, "next")) else None
        return found
