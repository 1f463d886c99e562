"""One trial's resources on a staging server: puts them there, knows them, and removes them."""

import asyncio
import re
import secrets
from collections.abc import Iterable, Sequence
from urllib.parse import urlencode

from tenacity import AsyncRetrying, RetryError, retry_if_not_result, stop_after_delay, wait_fixed
from yarl import URL

from opseval.health.formats.fhir.outcome import FhirError
from opseval.health.formats.fhir.resources import Json, links_in, local_reference, reference_to, resources_in
from opseval.health.formats.fhir.searchsets import link_of
from opseval.health.systems.staging.server import StagingError, StagingServer

RUN_TAG = "urn:opseval:run"
TRIAL_TAG = "urn:opseval:trial"
INDEX_SECONDS = 60
INDEX_POLL_SECONDS = 0.5


class StagedResources:
    """The resources that one trial has on a staging server, which it knows by their tag."""

    def __init__(self, server: StagingServer) -> None:
        self.server = server
        self.lock = asyncio.Lock()  # one request at a time, so that each write is known before the next
        self.is_open = True
        self.reserved: dict[str, None] = {}  # references that were free, and that this trial may have written
        self.created_types: set[str] = set()  # a create whose reply is lost leaves only its tag
        self._code = secrets.token_hex(6)

    @property
    def criterion(self) -> str:
        """The search parameter that keeps to this trial."""
        return urlencode({"_tag": f"{TRIAL_TAG}|{self._code}"})

    def tagged(self, resource: Json) -> Json:
        """Returns the resource with this run's and this trial's tags, and without its version."""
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

    async def reserve(self, references: Iterable[str]) -> list[str]:
        """Reserves all the references for this trial, or none. Returns those that are somebody else's."""
        new = [each for each in references if each not in self.reserved]
        taken = list(await self.server.read(new))
        if not taken:
            self.reserved |= dict.fromkeys(new)
        return taken

    async def put(self, resources: Sequence[Json]) -> None:
        """Writes opseval's own resources to the server, and waits until a search finds them."""
        try:
            if taken := await self.reserve(map(reference_to, resources)):
                raise StagingError(
                    f"already has {taken[0]}, which opseval won't replace; give yours another id"
                )
            links = {local_reference(each, str(self.server.url)) for each in links_in(list(resources))}
            dangling = sorted(
                each for each in links - self.reserved.keys() if re.fullmatch(r"\w+/[\w.-]+", each)
            )
            if theirs := list(await self.server.read(dangling)):
                raise StagingError(f"has {theirs[0]}, which the chart links to and lacks; give it another id")
            entries = [
                {"resource": self.tagged(each), "request": {"method": "PUT", "url": reference_to(each)}}
                for each in resources
            ]
            for reply in await self.server.bundle("transaction", entries):
                reply.checked()
            if resources and resources[-1]["resourceType"] != "Binary":
                await self._await_index(resources[-1])
        except FhirError as error:
            raise StagingError(f"refused the chart with {error.status}: {str(error)[:300]}") from None

    async def close(self) -> None:
        """Lets a request that is under way end, and takes no more."""
        self.is_open = False
        async with self.lock:
            pass

    async def clear(self) -> None:
        """Deletes the trial's resources from the server."""
        await self.close()
        for kind in sorted(self.created_types - {"Binary"}):
            self.reserved |= dict.fromkeys(map(reference_to, await self._tagged_of(kind)))
        existing = await self.server.read(list(self.reserved))
        own = [reference for reference, each in existing.items() if self.owns(each)]
        entries = [{"request": {"method": "DELETE", "url": each}} for each in reversed(own)]
        for reply in await self.server.bundle("transaction", entries):
            reply.checked()

    async def _await_index(self, resource: Json) -> None:
        """Waits until a search finds the resource.

        Some servers index a write later, and the agent must not be blamed for a search that misses it.
        """
        until_true = AsyncRetrying(
            retry=retry_if_not_result(bool),
            wait=wait_fixed(INDEX_POLL_SECONDS),
            stop=stop_after_delay(INDEX_SECONDS),
        )
        try:
            await until_true(self._is_indexed, resource)
        except RetryError:
            problem = f"can't find the chart by `_tag`, {INDEX_SECONDS} s after it was loaded"
            raise StagingError(problem) from None

    async def _is_indexed(self, resource: Json) -> bool:
        return resource["id"] in [each["id"] for each in await self._tagged_of(resource["resourceType"])]

    async def _tagged_of(self, kind: str) -> list[Json]:
        """Returns every resource of this type that a search by the trial's tag finds."""
        found: list[Json] = []
        target: str | URL | None = f"{kind}?{self.criterion}&_count=200"
        while target:
            reply = await self.server.send("GET", target, headers={"cache-control": "no-cache"})
            page = reply.checked().body
            found += [each for each in resources_in(page) if each["resourceType"] == kind]
            if not all(map(self.owns, found)):
                raise StagingError("ignores `_tag` in a search, so trials can't be kept apart from its data")
            link = link_of(page, "next")
            target = URL(link, encoded=True) if link else None
        return found
